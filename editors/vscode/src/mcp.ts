/** Offers the memory to the editor's own agent. */

import * as vscode from "vscode";

import { proxyVariables } from "./server/launch";
import type { Server } from "./server/server";

/** From VS Code 1.101. The extension is compiled against an older API, so that forks can run it. */
interface McpApi {
  McpStdioServerDefinition?: new (label: string, command: string, args: string[], env: object) => object;
  lm?: {
    registerMcpServerDefinitionProvider?: (
      id: string,
      provider: {
        onDidChangeMcpServerDefinitions: vscode.Event<void>;
        provideMcpServerDefinitions: () => object[];
      },
    ) => vscode.Disposable;
  };
}

const { McpStdioServerDefinition: Definition, lm } = vscode as McpApi;

export const TAKES_MCP_SERVERS = Boolean(Definition && lm?.registerMcpServerDefinitionProvider);

export function offerMcpServers(server: Server): vscode.Disposable[] {
  if (!Definition || !lm?.registerMcpServerDefinitionProvider) {
    server.log.info("This editor takes no MCP servers from extensions; `pmb-lsp setup` connects its agent.");
    return [];
  }
  const changed = new vscode.EventEmitter<void>();
  let state = server.state;
  return [
    changed,
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire()),
    server.onDidChange(() => {
      if (server.state !== state && server.state !== "starting") changed.fire();
      state = server.state;
    }),
    lm.registerMcpServerDefinitionProvider("pmb", {
      onDidChangeMcpServerDefinitions: changed.event,
      // A chat waits for this answer, so it never waits for an install.
      provideMcpServerDefinitions: () => {
        const { launch } = server;
        const folders = vscode.workspace.workspaceFolders ?? [];
        return launch
          ? folders.map(({ name, uri }) => {
              const label = folders.length > 1 ? `pmb-${name}` : "pmb";
              return new Definition(
                label,
                launch.program,
                ["mcp", "--workspace", uri.fsPath],
                proxyVariables(),
              );
            })
          : [];
      },
    }),
  ];
}
