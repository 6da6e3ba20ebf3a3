/** A task's command and folder, from its definition, for when its terminal does not say. */

import * as path from "node:path";

import * as vscode from "vscode";

export function describeTask({ execution, scope }: vscode.Task): { command: string; cwd: string | null } {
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
  const described = (command: string, cwd?: string) => ({
    command,
    cwd: cwd ? path.resolve(folder?.fsPath ?? "", resolve(cwd)) : (folder?.fsPath ?? null),
  });

  if (execution instanceof vscode.ProcessExecution) {
    return described([execution.process, ...execution.args].map(quote).join(" "), execution.options?.cwd);
  }
  if (execution instanceof vscode.ShellExecution) {
    const line = execution.commandLine && resolve(execution.commandLine);
    return described(
      line ?? [execution.command, ...execution.args].map(quote).join(" "),
      execution.options?.cwd,
    );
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
