/** Asking for a new lesson, or for what an action needs typed. */

import * as vscode from "vscode";

import type { Command, MemoryDetail, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline, joinEntries, listed, messageOf, splitEntries } from "../text";
import { change, reviser } from "./changes";
import { chooseFolder, folders } from "./folders";
import { lessonFile } from "./lessonFiles";
import { showAsProse } from "./pages";
import { askForRule } from "./rules";

const INPUT_BOX_LENGTH = 300;
const TITLE_LENGTH = 50;
const REASON_LENGTH = 1000; // it may quote somebody else's text
const CHOOSE_TRIGGERS = { label: "Choose When It Is Given", command: "pmb.triggers" };
const LIST_HINT = "Put ; between them, and ;; for a semicolon itself. Empty for none";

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
    const action = { command: "pmb.remember", argument: { ...place, source, text } };
    if (text.trim()) await change(server, action, place.uri, CHOOSE_TRIGGERS);
  });
}

/** Asks for the action's `field`, starting from what the memory has now. */
export async function askAndChange(
  server: Server,
  action: Command,
  field: string,
  target: Target,
): Promise<void> {
  const memory = await server.execute<MemoryDetail>("pmb.show", target);
  const { content, anchor, revision } = memory;
  // An input box would drop the line breaks.
  if (field === "text" && (/[\r\n]/.test(content) || content.length > INPUT_BOX_LENGTH)) {
    return showAsProse(lessonFile(target));
  }
  const boxes: Partial<Record<string, vscode.InputBoxOptions>> = {
    text: { value: content },
    anchor: {
      value: anchor ?? undefined,
      prompt: "A file, a glob, FILE:LINE or FILE::SYMBOL. Empty for none",
    },
    commands: {
      value: joinEntries(memory.commands),
      placeHolder: "git commit; npm publish",
      prompt: `The starts of the commands that it concerns. ${LIST_HINT}`,
    },
    when: {
      value: joinEntries(memory.when),
      placeHolder: "adding a price; totals are off by a cent",
      prompt: `Tasks or symptoms in which it matters. ${LIST_HINT}`,
    },
  };
  const label = action.label ?? memory.actions.find(({ asks }) => asks === field)?.label;
  const title = listed(label, headline(content, TITLE_LENGTH));
  const options = { title, ...boxes[field] };
  // With the list selected, typing one more entry would replace it.
  if (field === "commands" || field === "when") options.valueSelection = atEndOf(options.value);
  const save = reviser(server, action, { uri: target.uri, revision });
  if (field === "rule") return askForRule(title, memory.rule_choices, save);
  await ask(options, async (typed) => {
    if (field === "text" && (typed === content || !typed.trim())) return;
    if (field === "commands" || field === "when") await save({ [field]: splitEntries(typed) });
    else await save({ [field]: typed.trim() });
  });
}

/** A refused text is offered again with the reason, so that nothing typed is lost. */
async function ask(options: vscode.InputBoxOptions, save: (text: string) => Promise<unknown>): Promise<void> {
  const value = await vscode.window.showInputBox({ ...options, ignoreFocusOut: true });
  if (value === undefined) return;
  try {
    await save(value);
  } catch (error) {
    const prompt = `Not saved: ${headline(messageOf(error), REASON_LENGTH)}`;
    await ask({ ...options, value, valueSelection: atEndOf(value), prompt }, save);
  }
}

function atEndOf(text = ""): [number, number] {
  return [text.length, text.length];
}
