/** Which of the workspace's repositories a question goes to. */

import * as vscode from "vscode";

import type { InFolder, Memory } from "../protocol";
import type { Server } from "../server/server";

export function folders(): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter((folder) => folder.uri.scheme === "file");
}

/** The name of the folder that holds `uri`, where there are several to tell apart. */
export function folderName(uri: string | undefined): string | undefined {
  if (!uri || folders().length < 2) return undefined;
  return vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(uri))?.name;
}

/** The only folder, else the active file's, else the one that the user picks. Undefined if they cancel. */
export async function chooseFolder(): Promise<InFolder<object> | undefined> {
  const active = vscode.window.activeTextEditor?.document.uri;
  if (folders().length < 2) return { uri: folders()[0]?.uri.toString() };
  const folder =
    (active && vscode.workspace.getWorkspaceFolder(active)) ??
    (await vscode.window.showWorkspaceFolderPick());
  return folder && { uri: folder.uri.toString() };
}

/** Each folder's answer. One whose engine fails is left out, unless all do; the server has said why. */
export async function askEachFolder<Answer>(
  server: Server,
  command: string,
  argument: object = {},
): Promise<InFolder<{ answer: Answer }>[]> {
  const uris = folders().length ? folders().map((folder) => folder.uri.toString()) : [undefined];
  const results = await Promise.allSettled(
    uris.map(async (uri) => ({ uri, answer: await server.execute<Answer>(command, { ...argument, uri }) })),
  );
  const answers = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const failures = results.flatMap((result) =>
    result.status === "rejected" ? [result.reason as Error] : [],
  );
  if (failures[0] && !answers.length) throw failures[0];
  for (const failure of failures) server.log.warn(`${command}: ${failure.message}`);
  return answers;
}

/** One list of all the folders' memories. */
export async function gather<Item extends { id: string }>(
  server: Server,
  command: string,
  argument: object = {},
): Promise<InFolder<Item>[]> {
  const answers = await askEachFolder<Item[]>(server, command, argument);
  const items = answers.flatMap(({ uri, answer }) => answer.map((item) => ({ ...item, uri })));
  return distinct(items, (item) => item.id);
}

/** The live memories and the forgotten ones. */
export async function everyMemory(server: Server, argument: object = {}): Promise<InFolder<Memory>[]> {
  const lists = [false, true].map((forgotten) =>
    gather<Memory>(server, "pmb.list", { ...argument, forgotten }),
  );
  return distinct((await Promise.all(lists)).flat(), (memory) => memory.id);
}

/** Two folders of one repository give the same answer, and every folder gives the user-wide memories. */
export function distinct<Item>(items: Item[], key: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(key(item)) && seen.add(key(item)));
}
