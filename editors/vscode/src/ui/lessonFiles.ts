/** A long lesson is edited as a file, and saving that file revises it. */

import * as vscode from "vscode";

import type { Memory, Target } from "../protocol";
import type { Server } from "../server/server";

export const LESSON_SCHEME = "pmb-lesson";

export function lessonFile({ id, uri }: Target): vscode.Uri {
  return vscode.Uri.from({ scheme: LESSON_SCHEME, path: `/${id}/Lesson`, query: uri });
}

export function serveLessonFiles(server: Server): vscode.Disposable {
  const target = (file: vscode.Uri) => ({ id: file.path.split("/")[1], uri: file.query || undefined });
  const show = (file: vscode.Uri) => server.execute<Memory>("pmb.show", target(file));
  const refuse = () => {
    throw vscode.FileSystemError.NoPermissions("A lesson can only be edited and saved here.");
  };
  return vscode.workspace.registerFileSystemProvider(LESSON_SCHEME, {
    // With the revision as its time, VS Code notices a change made elsewhere before it saves over it.
    async stat(file) {
      const { content, revision } = await show(file);
      return { type: vscode.FileType.File, ctime: 0, mtime: revision, size: Buffer.byteLength(content) };
    },
    readFile: async (file) => Buffer.from((await show(file)).content),
    async writeFile(file, bytes) {
      await server.execute("pmb.edit", { ...target(file), text: new TextDecoder().decode(bytes) });
    },
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => vscode.Disposable.from(),
    readDirectory: refuse,
    createDirectory: refuse,
    delete: refuse,
    rename: refuse,
  });
}
