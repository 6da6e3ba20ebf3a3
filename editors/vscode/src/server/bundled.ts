/** Installs the wheel that the extension carries. The project is on no index, so it is never asked for by name. */

import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import * as path from "node:path";
import { setTimeout as delay } from "node:timers/promises";

import { lock } from "proper-lockfile";
import * as vscode from "vscode";

import { headline } from "../text";
import { causeIn, installSteps, programIn } from "./installers";
import { Problem } from "./problem";
import { isExecutable, run, type Surroundings } from "./programs";

const FINISHED_MARK = "installed";
const LOCK_POLL_MS = 500;
const CANCELLED = "PMB's server was not installed, because you cancelled. Try again when it suits you.";

type Report = (message: string) => void;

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
    await vscode.window.withProgress(options, async (progress, token) => {
      const cancelling = new AbortController();
      token.onCancellationRequested(() => cancelling.abort());
      const report: Report = (message) => progress.report({ message: headline(message, 60) });
      const release = await takeTurn(path.dirname(environment), cancelling.signal, report, log);
      try {
        if (await isInstalled(environment)) return; // by the window that went first
        await install(environment, wheel, { ...around, signal: cancelling.signal }, report, log);
      } finally {
        await release();
      }
    });
  }
  return programIn(environment, "pmb-lsp");
}

/** Its Python is a link, which breaks when the system's Python is removed. */
async function isInstalled(environment: string): Promise<boolean> {
  const runs = await isExecutable(programIn(environment, "python"));
  return runs && (await readdir(environment)).includes(FINISHED_MARK);
}

/** Every window starts the extension at once, and only one may install. */
async function takeTurn(
  folder: string,
  signal: AbortSignal,
  report: Report,
  log: vscode.LogOutputChannel,
): Promise<() => Promise<void>> {
  await mkdir(folder, { recursive: true });
  while (!signal.aborted) {
    try {
      return await lock(folder, { stale: 30_000, onCompromised: (error) => log.warn(error.message) });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      report("waiting for another window");
      await delay(LOCK_POLL_MS);
    }
  }
  throw new Problem(CANCELLED);
}

async function install(
  environment: string,
  wheel: string,
  around: Surroundings,
  report: Report,
  log: vscode.LogOutputChannel,
): Promise<void> {
  await remove(environment); // what an interrupted install left
  for (const { program, args, env, advice } of await installSteps(environment, wheel, around)) {
    log.info(`Running ${program} ${args.join(" ")}`);
    const { ok, output } = await run(program, args, { ...around, env }, (line) => {
      log.info(line);
      const doing = /^(Collecting|Downloading|Installing) [\w.-]+/.exec(line);
      if (doing) report(doing[0].replace("collected", "packages").toLowerCase());
    });
    if (around.signal?.aborted) throw new Problem(CANCELLED);
    if (!ok) throw new Problem(`PMB could not install its server (${headline(causeIn(output))}). ${advice}`);
  }
  await writeFile(path.join(environment, FINISHED_MARK), "");
  await removeOld(path.dirname(environment)).catch((error: unknown) => log.warn(String(error)));
}

/** Each takes hundreds of megabytes. The one before the newest stays, as an engine may still run from it. */
async function removeOld(parent: string): Promise<void> {
  const folders = (await readdir(parent)).map((name) => path.join(parent, name));
  const dated = await Promise.all(
    folders.map(async (folder) => ({ folder, at: (await stat(folder)).mtimeMs })),
  );
  for (const { folder } of dated.sort((a, b) => b.at - a.at).slice(2)) await remove(folder);
}

function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true });
}
