/** Puts the extension together. */

import * as vscode from "vscode";

import { offerMcpServers, TAKES_MCP_SERVERS } from "./mcp";
import { observeRuns } from "./runs/observer";
import { Server } from "./server/server";
import { type Manifest, registerCommands } from "./ui/commands";
import { serveLessonFiles } from "./ui/lessonFiles";
import { Pages } from "./ui/pages";
import { Told } from "./ui/told";
import { showLessonTree } from "./ui/tree";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("PMB", { log: true });
  const server = (running = new Server(context, log, TAKES_MCP_SERVERS));
  const pages = new Pages();
  const told = new Told(server);
  context.subscriptions.push(
    told,
    pages.register(),
    serveLessonFiles(server),
    vscode.workspace.onDidChangeConfiguration((event) => server.settingsChanged(event)),
    registerCommands(server, pages, told, context.extension.packageJSON as Manifest),
    ...showLessonTree(server),
    ...observeRuns(server),
    ...offerMcpServers(server),
  );
  void server.restart(); // an install may take minutes, and the window must not wait for it
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
