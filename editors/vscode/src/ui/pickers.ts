/** Choosing a memory, for a command that was not given one. */

import * as vscode from "vscode";
import { CodeLensRequest } from "vscode-languageclient/node";

import type { InFolder, Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline, listed } from "../text";
import { inform } from "./feedback";
import { folderName, gather } from "./folders";
import { kindOf, placeOf } from "./wording";
import { placeOfCursor } from "./writing";

export interface Row extends vscode.QuickPickItem {
  target: Target;
}

export function rowOf(memory: InFolder<Memory>, remark = memory.summary ?? kindOf(memory)): Row {
  const folder = memory.scope === "project" ? folderName(memory.uri) : undefined;
  return {
    target: { id: memory.id, uri: memory.uri, revision: memory.revision },
    label: headline(memory.content),
    detail: listed(remark, folder, placeOf(memory)),
  };
}

/** Of those that suit, with the ones by the cursor first. */
export async function pickMemory(
  server: Server,
  verb: string,
  suits: (memory: Memory) => unknown,
  forgotten = false,
): Promise<Target | undefined> {
  const [all, near] = await Promise.all([
    gather<Memory>(server, "pmb.list", { forgotten }),
    idsByCursor(server),
  ]);
  const rank = (memory: Memory) => (near.includes(memory.id) ? 0 : memory.status ? 1 : 2);
  const memories = all.filter(suits).sort((a, b) => rank(a) - rank(b));
  if (memories.length) return pick(memories, `Choose a lesson to ${verb}`);
  inform(`There is no lesson to ${verb}.`);
  return undefined;
}

/** Of those that share a lens. */
export async function pickAmong(server: Server, ids: string[], uri?: string): Promise<Target | undefined> {
  const memories = await Promise.all(ids.map((id) => server.execute<Memory>("pmb.show", { id, uri })));
  return pick(
    memories.map((memory) => ({ ...memory, uri })),
    "Choose a lesson",
  );
}

async function pick(memories: InFolder<Memory>[], placeHolder: string): Promise<Target | undefined> {
  const rows = memories.map((memory) => rowOf(memory));
  return (await vscode.window.showQuickPick(rows, { placeHolder, matchOnDetail: true }))?.target;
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
