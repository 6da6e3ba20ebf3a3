/** How a command reports back. */

import * as vscode from "vscode";

import { reportProblem } from "../server/messages";
import { Problem } from "../server/problem";
import { headline, messageOf } from "../text";

const ERROR_LENGTH = 990; // VS Code shows no more

/** Runs what the user asked for, and turns its failure into one message. */
export async function guarded(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof Problem) void reportProblem(error);
    else void vscode.window.showErrorMessage(`PMB: ${headline(messageOf(error), ERROR_LENGTH)}`);
  }
}

export function inform(message: string): void {
  void vscode.window.showInformationMessage(message);
}
