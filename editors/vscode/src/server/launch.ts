/** Which `pmb-lsp` to run, and in what surroundings. */

import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";

import * as vscode from "vscode";

import { bundledServer } from "./bundled";
import { Problem } from "./problem";
import { isExecutable, onPath, type Surroundings } from "./programs";

export const SERVER_PATH = "pmb.serverPath";
export const BUNDLED = "bundled";

export interface Launch extends Surroundings {
  program: string;
}

/** The configured server, else the one on PATH, else the extension's own. */
export async function chooseLaunch(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<Launch> {
  // An empty folder, because pyenv, uv and Python itself obey files in the current one.
  const cwd = path.join(context.globalStorageUri.fsPath, "no-folder");
  await mkdir(cwd, { recursive: true });
  const around = { cwd, env: { ...proxyVariables(), ...process.env } };

  // The setting's scope is "machine", so VS Code never takes it from a workspace.
  const setting = vscode.workspace.getConfiguration().get<unknown>(SERVER_PATH);
  const configured = typeof setting === "string" ? setting.trim() : "";
  const own =
    configured === BUNDLED ? undefined : await (configured ? checked(configured) : onPath("pmb-lsp"));
  log.info(own ? `Using ${own}, from ${configured ? SERVER_PATH : "PATH"}` : "Using the bundled server");
  return { ...around, program: own ?? (await bundledServer(context, around, log)) };
}

/** The editor's proxy settings, for the installer and the model's download. The environment's own come first. */
export function proxyVariables(): Record<string, string> {
  const http = vscode.workspace.getConfiguration("http");
  const proxy = http.inspect<string>("proxy")?.globalValue;
  if (!proxy || process.env.HTTPS_PROXY || process.env.https_proxy) return {};
  const exempt = http.inspect<string[]>("noProxy")?.globalValue?.join(",");
  return { HTTPS_PROXY: proxy, HTTP_PROXY: proxy, ...(exempt ? { NO_PROXY: exempt } : {}) };
}

async function checked(configured: string): Promise<string> {
  const file = configured.replace(/^~(?=[/\\])/, homedir);
  if (path.isAbsolute(file) && (await isExecutable(file))) return file;
  throw new Problem(
    `${SERVER_PATH} is "${configured}", which is not the full path of a program. Correct it, or clear it.`,
    SERVER_PATH,
  );
}
