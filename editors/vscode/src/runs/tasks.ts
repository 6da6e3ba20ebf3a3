/** A task's command and folder, from its definition, for when its terminal does not say. */

import * as path from "node:path";

import * as vscode from "vscode";

import type { FinishedCommand } from "../protocol";

type Described = Pick<FinishedCommand, "command" | "cwd" | "shell">;

export function describeTask({ execution, scope }: vscode.Task): Described {
  const folder = (typeof scope === "object" ? scope : vscode.workspace.workspaceFolders?.[0])?.uri;
  const resolve = (text: string) =>
    text.replace(
      /\$\{(\w+)(?::([^}]+))?\}/g,
      (whole, name: string, key = "") => valueOf(name, String(key), folder) ?? whole,
    );
  const quote = (word: string | vscode.ShellQuotedString) => {
    const text = resolve(typeof word === "string" ? word : word.value);
    return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
  };
  const described = (command: string, cwd?: string, shell?: string) => ({
    command,
    shell,
    cwd: cwd ? path.resolve(folder?.fsPath ?? "", resolve(cwd)) : (folder?.fsPath ?? null),
  });

  if (execution instanceof vscode.ProcessExecution) {
    const line = [execution.process, ...execution.args].map(quote).join(" ");
    return described(line, execution.options?.cwd, "sh");
  }
  if (execution instanceof vscode.ShellExecution) {
    const { cwd, executable = vscode.env.shell } = execution.options ?? {};
    if (execution.commandLine !== undefined)
      return described(resolve(execution.commandLine), cwd, executable);
    return described([execution.command, ...execution.args].map(quote).join(" "), cwd, "sh");
  }
  return described(""); // an extension's own code, which has no command
}

/** The API gives a task with its variables unresolved. These are the ones that checks commonly use. */
function valueOf(name: string, key: string, folder: vscode.Uri | undefined): string | undefined {
  const file = vscode.window.activeTextEditor?.document.uri;
  switch (name) {
    case "workspaceFolder":
      return (key ? vscode.workspace.workspaceFolders?.find((each) => each.name === key)?.uri : folder)
        ?.fsPath;
    case "file":
      return file?.fsPath;
    case "relativeFile":
      return file && vscode.workspace.asRelativePath(file, false);
    case "config":
      return vscode.workspace.getConfiguration(undefined, folder).get<string>(key);
    default:
      return undefined;
  }
}
