/** A long lesson is edited as a file, and saving that file revises it. */

import * as vscode from "vscode";

import type { Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { inert, messageOf } from "../text";
import { type Reviser, reviser } from "./changes";
import { onChange } from "./refreshing";

export const LESSON_SCHEME = "pmb-lesson";

export function lessonFile({ id, uri }: Target): vscode.Uri {
  return vscode.Uri.from({ scheme: LESSON_SCHEME, path: `/${id}/Lesson`, query: uri });
}

export function serveLessonFiles(server: Server): vscode.Disposable {
  const target = (file: vscode.Uri) => ({ id: file.path.split("/")[1] ?? "", uri: file.query || undefined });
  const show = (file: vscode.Uri) => server.execute<Memory>("pmb.show", target(file));
  const revisers = new Map<string, Reviser>(); // by file, from when it was last read
  const reviserOf = (file: vscode.Uri, revision?: number) => {
    const { id, uri } = target(file);
    return reviser(server, { command: "pmb.edit", argument: { id } }, { uri, revision });
  };
  const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  // So that an open lesson follows an Undo, or a change made elsewhere.
  const following = onChange(server, () => {
    const saved = vscode.workspace.textDocuments.filter((d) => d.uri.scheme === LESSON_SCHEME && !d.isDirty);
    if (saved.length) changed.fire(saved.map(({ uri }) => ({ type: vscode.FileChangeType.Changed, uri })));
  });
  const refuse = () => {
    throw vscode.FileSystemError.NoPermissions("A lesson can only be edited and saved here.");
  };
  const provider = vscode.workspace.registerFileSystemProvider(LESSON_SCHEME, {
    // With the revision as its time, VS Code notices a change made elsewhere, though only one of length.
    async stat(file) {
      const { content, revision } = await show(file);
      return { type: vscode.FileType.File, ctime: 0, mtime: revision, size: Buffer.byteLength(content) };
    },
    async readFile(file) {
      const { content, revision } = await show(file);
      revisers.set(file.toString(), reviserOf(file, revision));
      return Buffer.from(content);
    },
    async writeFile(file, bytes) {
      const save = revisers.get(file.toString()) ?? reviserOf(file);
      await save({ text: new TextDecoder().decode(bytes) }).catch((error: unknown) => {
        throw new Error(inert(messageOf(error)), { cause: error });
      });
    },
    onDidChangeFile: changed.event,
    watch: () => vscode.Disposable.from(),
    readDirectory: refuse,
    createDirectory: refuse,
    delete: refuse,
    rename: refuse,
  });
  return vscode.Disposable.from(provider, following, changed);
}
