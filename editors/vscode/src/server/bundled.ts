/** Has bootstrap.py install the wheel that the extension carries. The project is on no index. */

import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import * as path from "node:path";

import * as vscode from "vscode";

import { headline } from "../text";
import { Problem } from "./problem";
import { executableName, IS_WINDOWS, isExecutable, onPath, run, type Surroundings } from "./programs";

const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const STAMP_FILE = "installed";
const FAILURE_LENGTH = 400;
const CANCELLED = "PMB's server was not installed, because you cancelled. Try again when it suits you.";
const NO_PYTHON =
  "PMB needs Python to run its server, and found none that will do. " +
  "Install Python 3.11 to 3.14, or uv, and try again.";

export async function bundledServer(
  context: vscode.ExtensionContext,
  around: Surroundings,
  log: vscode.LogOutputChannel,
): Promise<string> {
  const dist = context.asAbsolutePath("dist");
  const name = (await readdir(dist)).find((each) => each.endsWith(".whl"));
  if (!name)
    throw new Problem("This build of PMB carries no server. Name one in the settings.", "pmb.serverPath");
  const wheel = path.join(dist, name);
  const digest = createHash("sha256").update(await readFile(wheel));
  const environment = path.join(
    context.globalStorageUri.fsPath,
    "servers",
    digest.digest("hex").slice(0, 12),
  );

  if (!(await isInstalled(environment))) {
    const title = "Installing PMB's server";
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    await vscode.window.withProgress(options, (progress, token) => {
      const cancelling = new AbortController();
      token.onCancellationRequested(() => cancelling.abort());
      const script = [path.join(dist, "bootstrap.py"), "--prune", wheel, environment];
      return bootstrap(script, { ...around, signal: cancelling.signal }, progress, log);
    });
  }
  return programIn(environment, "pmb-lsp");
}

function programIn(environment: string, name: string): string {
  return path.join(environment, IS_WINDOWS ? "Scripts" : "bin", executableName(name));
}

/** Its Python is a link, which breaks when the system's Python is removed. */
async function isInstalled(environment: string): Promise<boolean> {
  const runs = await isExecutable(programIn(environment, "python"));
  return runs && (await readdir(environment)).includes(STAMP_FILE);
}

/** Runs the script with the first program that can start it. */
async function bootstrap(
  script: string[],
  around: Surroundings,
  progress: vscode.Progress<{ message: string }>,
  log: vscode.LogOutputChannel,
): Promise<void> {
  // uv may have to download a Python, and does not trust the system's certificates unless told.
  const trust = around.env.UV_SYSTEM_CERTS ?? around.env.UV_NATIVE_TLS ?? "true";
  const runners = [
    ...PYTHONS.map((name) => ({ name, option: "-I", env: around.env })),
    { name: "uv", option: "run", env: { ...around.env, UV_SYSTEM_CERTS: trust, UV_NATIVE_TLS: trust } },
  ];
  for (const { name, option, env } of runners) {
    const program = await onPath(name);
    if (!program) continue;
    log.info(`Running ${program} ${option} ${script.join(" ")}`);
    const said = new Map<string, string>();
    const ok = await run(program, [option, ...script], { ...around, env }, (line) => {
      const [, kind, text = ""] = /^(progress|failure): (.*)/.exec(line) ?? [];
      if (kind) said.set(kind, text);
      if (kind === "progress") progress.report({ message: headline(text, 60) });
      else log.info(line);
    });
    if (around.signal?.aborted) throw new Problem(CANCELLED);
    if (!said.has("progress")) continue;
    if (ok) return;
    const failure = headline(said.get("failure") ?? "See the log, then try again.", FAILURE_LENGTH);
    throw new Problem(`PMB could not install its server. ${failure}`);
  }
  throw new Problem(NO_PYTHON);
}
