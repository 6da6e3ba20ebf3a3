/** Making a change, and showing what the server says of it. */

import * as vscode from "vscode";
import { ResponseError } from "vscode-languageclient/node";

import type { Changed, Command, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline, messageOf } from "../text";
import { guarded } from "./feedback";

const MESSAGE_LENGTH = 1000; // VS Code shows no more

/** A further button on a change's notification. Its command is given the memory that changed. */
export interface NextStep {
  label: string;
  command: string;
}

/** Undefined if the user does not agree to the action's `confirm`. */
export async function change(
  server: Server,
  action: Command,
  uri?: string,
  next?: NextStep,
): Promise<Changed | undefined> {
  const { label = "Yes", command, argument, confirm } = action;
  if (confirm && !(await isAgreed(confirm, label))) return undefined;
  const changing = server.execute<Changed>(command, { ...argument, uri });
  if (argument.ids)
    vscode.window.setStatusBarMessage(`$(sync~spin) ${headline(label)}`, Promise.allSettled([changing]));
  const changed = await changing;
  if (changed.done) void guarded(() => announce(server, changed, uri, next));
  return changed;
}

/** Lines after the first list what is agreed to, so none is left out. */
async function isAgreed(confirm: string, label: string): Promise<boolean> {
  const [question = "", ...lines] = confirm.split("\n");
  const options = { modal: true, detail: lines.join("\n") };
  return Boolean(await vscode.window.showWarningMessage(inertLine(question), options, label));
}

async function announce(
  server: Server,
  { id, done, undo }: Changed,
  uri?: string,
  next?: NextStep,
): Promise<void> {
  // Without a button, VS Code would cut the message to one line.
  const buttons = [undo?.label ?? "OK", ...(next ? [next.label] : [])];
  const pressed = await vscode.window.showInformationMessage(inertLine(done), ...buttons);
  if (next && pressed === next.label) await vscode.commands.executeCommand(next.command, { id, uri });
  else if (pressed && undo) await change(server, undo, uri);
}

function inertLine(text: string): string {
  return headline(text, MESSAGE_LENGTH);
}

/** Runs an action with the fields that the user typed. */
export type Reviser = (typed: object) => Promise<void>;

/** A refusal shows a change made meanwhile, so the next save may replace that one, and no later one. */
export function reviser(server: Server, action: Command, { revision, uri }: Omit<Target, "id">): Reviser {
  return async (typed) => {
    try {
      const argument = { ...action.argument, ...typed, revision };
      revision = (await change(server, { ...action, argument }, uri))?.revision ?? revision;
    } catch (error) {
      const newer = error instanceof ResponseError && (error.data as Partial<Target> | undefined)?.revision;
      if (!newer) throw error;
      revision = newer;
      throw new Error(`${messageOf(error)} Save again to replace that.`, { cause: error });
    }
  };
}
