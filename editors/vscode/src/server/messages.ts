/** What the user is told when the server is missing or wrong, with buttons for the next step. */

import * as vscode from "vscode";

import { inert } from "../text";
import { BUNDLED, SERVER_PATH } from "./launch";
import type { Problem } from "./problem";

export async function reportProblem({ message, setting }: Problem): Promise<void> {
  const buttons = [
    ...(setting ? [{ title: "Open Settings", command: "workbench.action.openSettings" }] : []),
    { title: "Try Again", command: "pmb.restart" },
    { title: "Show Log", command: "pmb.showLog" },
  ];
  const chosen = await vscode.window.showErrorMessage(inert(message), ...buttons);
  if (chosen) await vscode.commands.executeCommand(chosen.command, setting);
}

export async function reportOtherVersion(program: string, found: string, expected: string): Promise<void> {
  const message =
    `PMB's extension is version ${expected}, but ${program} is ${found}, so some commands may fail. ` +
    "Update the older one, or use the server that comes with the extension.";
  if (await vscode.window.showWarningMessage(inert(message), "Use the Bundled Server")) {
    await vscode.workspace.getConfiguration().update(SERVER_PATH, BUNDLED, vscode.ConfigurationTarget.Global);
  }
}
