/** Keeps what agents and repositories wrote from coming alive in the editor's widgets. */

const HEADLINE_LENGTH = 160;

/** Pickers draw `$(name)` as an icon, and messages make `[text](target)` a link. */
export function inert(text: string): string {
  return text.replace(/([$\]])\(/g, "$1\u200b(");
}

/** One short, inert line, with no control character that could reorder what is around it. */
export function headline(text: string, length = HEADLINE_LENGTH): string {
  const line = text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").trim();
  const characters = Array.from(line.slice(0, 2 * length + 1));
  return inert(characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : line);
}

/** Those of the facts that apply, on one line. */
export function listed(...facts: (string | false | null | undefined)[]): string {
  return headline(facts.filter(Boolean).join(" · "));
}

/** A list in a box of one line. A semicolon ends an entry, so an entry's own is doubled. */
export function joinEntries(entries: string[]): string {
  return entries.map((entry) => entry.replaceAll(";", ";;")).join("; ");
}

export function splitEntries(line: string): string[] {
  return (line.match(/(?:[^;]|;;)+/g) ?? [])
    .map((entry) => entry.replaceAll(";;", ";").trim())
    .filter(Boolean);
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function count(n: number, noun: string, plural = `${noun}s`): string {
  return `${n} ${n === 1 ? noun : plural}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
