/** Choosing a memory, for a command that was not given one. */

import * as vscode from "vscode";
import { CodeLensRequest } from "vscode-languageclient/node";

import type { InFolder, Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline, listed } from "../text";
import { inform } from "./feedback";
import { everyMemory, folderName } from "./folders";
import { actionFor } from "./shortcuts";
import { kindOf, placeOf } from "./wording";
import { placeOfCursor } from "./writing";

export interface Row extends vscode.QuickPickItem {
  target: Target;
}

export function rowOf(memory: InFolder<Memory>, remark = memory.summary ?? kindOf(memory)): Row {
  const folder = memory.scope === "project" ? folderName(memory.uri) : undefined;
  return {
    target: { id: memory.id, uri: memory.uri },
    label: headline(memory.content),
    detail: listed(remark, folder, placeOf(memory)),
  };
}

/** Of the live memories, or of all that the server offers `shortcut` for. Those by the cursor come first. */
export async function pickMemory(
  server: Server,
  title: string,
  shortcut?: string,
): Promise<InFolder<Memory> | undefined> {
  const [all, near] = await Promise.all([
    everyMemory(server, { actions: Boolean(shortcut) }),
    idsByCursor(server),
  ]);
  const isLive = (memory: Memory) => memory.state !== "forgotten";
  const rank = (memory: Memory) =>
    near.includes(memory.id) ? 0 : !isLive(memory) ? 3 : memory.status ? 1 : 2;
  const memories = all
    .filter((memory) => (shortcut ? actionFor(shortcut, memory) : isLive(memory)))
    .sort((a, b) => rank(a) - rank(b));
  if (memories.length) return pick(memories, title);
  inform(`“${title}” applies to no lesson now.`);
  return undefined;
}

/** Of those that share a lens. */
export async function pickAmong(server: Server, ids: string[], uri?: string): Promise<Target | undefined> {
  const memories = await Promise.all(ids.map((id) => server.execute<Memory>("pmb.show", { id, uri })));
  return pick(memories.map((memory) => ({ ...memory, uri })));
}

async function pick(memories: InFolder<Memory>[], title?: string): Promise<InFolder<Memory> | undefined> {
  const rows = memories.map((memory) => ({
    ...rowOf(memory, memory.state === "forgotten" ? "forgotten" : undefined),
    memory,
  }));
  const options = { title, placeHolder: "Choose a lesson", matchOnDetail: true };
  return (await vscode.window.showQuickPick(rows, options))?.memory;
}

/** The memories of the nearest lens at or above the cursor. */
async function idsByCursor(server: Server): Promise<string[]> {
  const { uri, line = 0 } = placeOfCursor() ?? {};
  if (!uri) return [];
  const lenses = await (await server.running()).sendRequest(CodeLensRequest.type, { textDocument: { uri } });
  const above = (lenses ?? []).filter((lens) => lens.range.start.line <= line);
  const nearest = Math.max(...above.map((lens) => lens.range.start.line));
  return above
    .filter((lens) => lens.range.start.line === nearest)
    .map((lens) => lens.command?.arguments?.[0] as { id?: string; ids?: string[] })
    .flatMap(({ id, ids }) => ids ?? id ?? []);
}
