/** "What the agent was told", as a page with no script. Every outside text is escaped. */

import type { InFolder, ToldLesson, Turn } from "../protocol";
import { escapeHtml } from "../text";
import { timeOf } from "./wording";

export const PAGE_COMMANDS = ["pmb.edit", "pmb.forget", "pmb.restore", "pmb.locate"];

export type ShownTurn = InFolder<Turn> & { folder?: string };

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
  summary { cursor: pointer; }
  pre { margin: 0.4em 0; padding: 0.8em; white-space: pre-wrap; border-radius: 4px; font-size: 0.92em;
        font-family: var(--vscode-editor-font-family); background: var(--vscode-textCodeBlock-background); }`;
const NOTHING =
  "<p>No agent has been told anything yet. Each turn that is given memory will appear here.</p>";

export function toldPage(turns: ShownTurn[]): string {
  return `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <style>${STYLE}</style></head><body>${turns.map(section).join("") || NOTHING}</body></html>`;
}

function section(turn: ShownTurn, index: number): string {
  return `<section>
    <h2>${escapeHtml(turn.agent)} ${remarks(timeOf(turn.at), turn.channel, turn.folder)}</h2>
    <ul>${turn.lessons.map((lesson) => item(lesson, turn.uri)).join("")}</ul>
    <details${index ? "" : " open"}><summary><small>The exact text</small></summary>
    <pre>\n${escapeHtml(turn.text)}</pre></details></section>`;
}

function item({ id, content, why, state, standing, follow }: ToldLesson, uri: string | undefined): string {
  const query = escapeHtml(encodeURIComponent(JSON.stringify([{ id, uri }])));
  const link = (label: string, command: string) => `<a href="command:pmb.${command}?${query}">${label}</a>`;
  const isLive = state !== "forgotten";
  const links = isLive
    ? [link("Edit", "edit"), link("Forget", "forget"), link("Go to", "locate")]
    : [link("Restore", "restore")];
  return `<li class="${isLive ? "live" : "forgotten"}"><p>${escapeHtml(content)}</p>
    ${remarks(standing, why && `Why: ${why}`, follow?.replace("_", " "))}<div>${links.join("")}</div></li>`;
}

function remarks(...parts: (string | null | undefined)[]): string {
  return `<small>${escapeHtml(parts.filter(Boolean).join(" · "))}</small>`;
}
