// Stands in for the editor's agent: starts the MCP servers, and shows the tools that an agent would be given.
const vscode = require("vscode");

exports.activate = () =>
  vscode.commands.registerCommand("probe.tools", async () => {
    while (!vscode.lm.tools.some((tool) => tool.name.startsWith("mcp_"))) {
      await vscode.commands.executeCommand("workbench.mcp.startServer", "*");
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
    vscode.window.showInformationMessage(`Tools: ${vscode.lm.tools.map((tool) => tool.name).join(" ")}`);
  });
