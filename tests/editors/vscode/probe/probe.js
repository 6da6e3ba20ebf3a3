// Does for the tests what the screen and keyboard cannot.
const { setTimeout: delay } = require("node:timers/promises");
const vscode = require("vscode");

const { executeCommand, registerCommand } = vscode.commands;

function hasSettings() {
  const { globalValue, workspaceValue } = vscode.workspace.getConfiguration().inspect("pmb");
  return Boolean(globalValue || workspaceValue);
}

/** Stands in for the editor's agent: starts the MCP servers, and shows the tools that an agent would be given. */
async function listTools() {
  while (!vscode.lm.tools.some((tool) => tool.name.startsWith("mcp_"))) {
    await executeCommand("workbench.mcp.startServer", "*");
    await delay(200);
  }
  vscode.window.showInformationMessage(`Tools: ${vscode.lm.tools.map((tool) => tool.name).join(" ")}`);
}

/** Leaves the window as it opened, with a new server, at a fraction of the cost of another window. */
async function reset() {
  for (const document of vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty)) {
    await vscode.window.showTextDocument(document);
    await executeCommand("workbench.action.revertAndCloseActiveEditor");
  }
  for (const terminal of vscode.window.terminals) terminal.dispose();
  for (const part of ["AllGroups", "Panel", "Sidebar"]) await executeCommand(`workbench.action.close${part}`);
  while (hasSettings()) await delay(50);
  await executeCommand("pmb.restart");
  await executeCommand("notifications.clearAll");
  const [folder] = vscode.workspace.workspaceFolders;
  await vscode.window.showTextDocument(vscode.Uri.joinPath(folder.uri, "ledgerly/money.py"), {
    preview: false,
    selection: new vscode.Range(0, 0, 0, 0),
  });
  await executeCommand("workbench.action.files.revert");
}

exports.activate = () => {
  const button = vscode.window.createStatusBarItem("probe.reset");
  let resets = 0;
  Object.assign(button, { text: "0", command: "probe.reset" }).show();
  registerCommand("probe.tools", listTools);
  registerCommand("probe.reset", async () => {
    await reset();
    button.text = String(++resets);
  });
};
