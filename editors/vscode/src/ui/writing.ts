/** Asking for a lesson's text. */

import * as vscode from "vscode";

import type { Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline, messageOf } from "../text";
import { flash } from "./feedback";
import { chooseFolder, folders } from "./folders";
import { lessonFile } from "./lessonFiles";
import { showAsProse } from "./pages";
import { reviser } from "./revising";

const INPUT_BOX_LENGTH = 300;
const REASON_LENGTH = 1000; // it may quote somebody else's text

export interface Place {
  uri?: string;
  line?: number;
  anchor?: string;
  scope?: "user";
}

export function placeOfCursor(): Place | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file" || !vscode.workspace.getWorkspaceFolder(editor.document.uri)) {
    return undefined;
  }
  return { uri: editor.document.uri.toString(), line: editor.selection.start.line };
}

export async function choosePlace(): Promise<Place | undefined> {
  const file = placeOfCursor()?.uri;
  const choices: (vscode.QuickPickItem & { place: () => Place | Promise<Place | undefined> })[] = [];
  if (file) {
    const { fsPath } = vscode.Uri.parse(file);
    const description = headline(vscode.workspace.asRelativePath(fsPath));
    choices.push({ label: "$(file) This file", description, place: () => ({ uri: file, anchor: fsPath }) });
  }
  if (folders().length) choices.push({ label: "$(repo) The whole project", place: chooseFolder });
  choices.push({ label: "$(account) All my projects", place: () => ({ scope: "user" }) });
  return (
    await vscode.window.showQuickPick(choices, { placeHolder: "Where does the lesson apply?" })
  )?.place();
}

export async function remember(server: Server, place: Place | undefined): Promise<void> {
  if (!place) return;
  const title = place.line === undefined ? "Add a lesson" : `Add a lesson at line ${place.line + 1}`;
  // The file may change while the user types, and the line is of the text that they saw.
  const document = vscode.workspace.textDocuments.find(({ uri }) => uri.toString() === place.uri);
  const source = place.line === undefined ? undefined : document?.getText();
  await ask({ title, placeHolder: "What should an agent know?" }, async (text) => {
    await server.execute("pmb.remember", { ...place, source, text });
    flash("Lesson added");
  });
}

export async function editText(server: Server, target: Target): Promise<void> {
  const { content, revision } = await server.execute<Memory>("pmb.show", target);
  // An input box would drop the line breaks.
  if (/[\r\n]/.test(content) || content.length > INPUT_BOX_LENGTH) {
    return showAsProse(lessonFile(target));
  }
  const save = reviser(server, { ...target, revision });
  await ask({ title: "Edit the lesson", value: content }, async (text) => {
    if (text !== content) await save({ text });
  });
}

export async function editRule(server: Server, target: Target): Promise<void> {
  const { details, revision } = await server.execute<Memory>("pmb.show", target);
  const save = reviser(server, { ...target, revision });
  const options = {
    value: details.rule?.pattern,
    title: "Underline code that breaks the lesson",
    placeHolder: "A pattern, such as float($X)",
  };
  await ask(options, (pattern) => save({ rule: { ...details.rule, pattern } }));
}

/** A refused text is offered again with the reason, so that nothing typed is lost. */
async function ask(options: vscode.InputBoxOptions, save: (text: string) => Promise<unknown>): Promise<void> {
  const value = await vscode.window.showInputBox({ ...options, ignoreFocusOut: true });
  if (!value?.trim()) return;
  try {
    await save(value);
  } catch (error) {
    await ask({ ...options, value, prompt: `Not saved: ${headline(messageOf(error), REASON_LENGTH)}` }, save);
  }
}
