/** "What the agent was told", as a page with no script. Every outside text is escaped. */

import type { Action, InFolder, ToldLesson, Turn } from "../protocol";
import { count, escapeHtml } from "../text";
import { shortcutOf } from "./shortcuts";
import { timeOf } from "./wording";

/** Of a memory's actions, the page has room for these. The last opens the menu of them all. */
export const PAGE_COMMANDS = ["pmb.edit", "pmb.forget", "pmb.restore", "pmb.locate", "pmb.why", "pmb.open"];

export type ShownTurn = InFolder<Turn> & { folder?: string };
export type ActionsById = ReadonlyMap<string, Action[]>;

const FEW_LESSONS = 4; // a start may give twenty, which would bury the turns before it
const STYLE = `
  body { max-width: 60em; padding: 0 1.5em 2em; line-height: 1.5; overflow-wrap: anywhere; }
  h2 { margin: 1.75em 0 0.5em; font-size: 1.1em; }
  small { font-size: 0.92em; font-weight: normal; color: var(--vscode-descriptionForeground); }
  ul { margin: 0; padding: 0; list-style: none; }
  li { margin: 0.6em 0; padding-left: 0.8em; border-left: 2px solid var(--vscode-textLink-foreground); }
  li p { margin: 0; white-space: pre-wrap; }
  li.forgotten { border-color: var(--vscode-disabledForeground); }
  li.forgotten p { text-decoration: line-through; }
  a { margin-right: 0.8em; text-decoration: none; white-space: nowrap; }
  nav { margin-top: 1.5em; }
  summary { cursor: pointer; }
  pre { margin: 0.4em 0; padding: 0.8em; white-space: pre-wrap; border-radius: 4px; font-size: 0.92em;
        font-family: var(--vscode-editor-font-family); background: var(--vscode-textCodeBlock-background); }`;
const WHY_NOT = '<nav><a href="command:pmb.why">Why not another lesson?</a></nav>';
const NOTHING =
  "<p>No agent has been told anything yet. Each turn that is given memory will appear here.</p>";

export function toldPage(turns: ShownTurn[], actions: ActionsById): string {
  const sections = turns.map((turn, index) => section(turn, index, actions));
  return `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <style>${STYLE}</style></head><body>${WHY_NOT}${sections.join("") || NOTHING}</body></html>`;
}

function section(turn: ShownTurn, index: number, actions: ActionsById): string {
  const items = turn.lessons.map((lesson) => item(lesson, actions.get(lesson.id) ?? [], turn.uri));
  const rest = items.length > FEW_LESSONS ? items.splice(FEW_LESSONS - 1) : [];
  const more = `<summary>${count(rest.length, "more memory", "more memories")}</summary><ul>${rest.join("")}</ul>`;
  return `<section>
    <h2>${escapeHtml(turn.recipient)} ${remarks(timeOf(turn.at), turn.occasion, turn.folder)}</h2>
    <ul>${items.join("")}</ul>${rest.length ? `<details>${more}</details>` : ""}
    <details${index || rest.length ? "" : " open"}><summary><small>The exact text</small></summary>
    <pre>\n${escapeHtml(turn.text)}</pre></details></section>`;
}

function item(
  { id, content, why, state, standing, follow }: ToldLesson,
  actions: Action[],
  uri?: string,
): string {
  const shown = actions.filter((action) => PAGE_COMMANDS.includes(shortcutOf(action) ?? ""));
  const menu = { label: "More…", command: "pmb.open", argument: { id } };
  const links = (actions.length ? [...shown, menu] : []).map((action) => link(action, uri));
  return `<li class="${state === "forgotten" ? state : "live"}"><p>${escapeHtml(content)}</p>
    ${remarks(standing, why && `Why: ${why}`, follow?.replace("_", " "))}<div>${links.join("")}</div></li>`;
}

function link({ label, command, argument, confirm }: Action, uri?: string): string {
  const query = encodeURIComponent(JSON.stringify([{ ...argument, confirm, uri }]));
  return `<a href="command:${escapeHtml(`${command}?${query}`)}">${escapeHtml(label)}</a>`;
}

function remarks(...parts: (string | null | undefined)[]): string {
  return `<small>${escapeHtml(parts.filter(Boolean).join(" · "))}</small>`;
}
