/** A long lesson is edited as a file, and saving that file revises it. */

import * as vscode from "vscode";

import type { Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { inert, messageOf } from "../text";
import { type Reviser, reviser } from "./revising";

export const LESSON_SCHEME = "pmb-lesson";

export function lessonFile({ id, uri }: Target): vscode.Uri {
  return vscode.Uri.from({ scheme: LESSON_SCHEME, path: `/${id}/Lesson`, query: uri });
}

export function serveLessonFiles(server: Server): vscode.Disposable {
  const target = (file: vscode.Uri) => ({ id: file.path.split("/")[1] ?? "", uri: file.query || undefined });
  const show = (file: vscode.Uri) => server.execute<Memory>("pmb.show", target(file));
  const revisers = new Map<string, Reviser>(); // by file, from when it was last read
  const refuse = () => {
    throw vscode.FileSystemError.NoPermissions("A lesson can only be edited and saved here.");
  };
  return vscode.workspace.registerFileSystemProvider(LESSON_SCHEME, {
    // With the revision as its time, VS Code notices a change made elsewhere, though only one of length.
    async stat(file) {
      const { content, revision } = await show(file);
      return { type: vscode.FileType.File, ctime: 0, mtime: revision, size: Buffer.byteLength(content) };
    },
    async readFile(file) {
      const { content, revision } = await show(file);
      revisers.set(file.toString(), reviser(server, { ...target(file), revision }));
      return Buffer.from(content);
    },
    async writeFile(file, bytes) {
      const save = revisers.get(file.toString()) ?? reviser(server, target(file));
      await save({ text: new TextDecoder().decode(bytes) }).catch((error: unknown) => {
        throw new Error(inert(messageOf(error)), { cause: error });
      });
    },
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => vscode.Disposable.from(),
    readDirectory: refuse,
    createDirectory: refuse,
    delete: refuse,
    rename: refuse,
  });
}
