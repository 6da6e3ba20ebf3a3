/**
 * Reports each finished terminal command and task to the server, once.
 *
 * A task fires the terminal's events as well, and only those carry output. They share a process id with the
 * task's own events, so the task takes the terminal's report over and completes it.
 */

import { setTimeout as delay } from "node:timers/promises";

import * as vscode from "vscode";

import type { FinishedCommand } from "../protocol";
import type { Server } from "../server/server";
import { Excerpt } from "./excerpt";
import { describeTask } from "./tasks";
import { mayHoldTypedAhead } from "./typedAhead";

// A task ends just before its output does. Without shell integration, none comes.
const OUTPUT_WAIT_MS = 5000;
// Until then a late report from its terminal is known for what it is. Later, the process id may be another's.
const REMEMBER_TASK_MS = 60_000;

interface Seen extends Omit<FinishedCommand, "exitCode" | "seconds"> {
  isCommandCertain: boolean;
}

interface TaskRun {
  processId: number;
  startedAt: number;
  described: ReturnType<typeof describeTask>;
  seen: Promise<Seen>;
}

export function observeRuns(server: Server): vscode.Disposable[] {
  const commands = new WeakMap<
    vscode.TerminalShellExecution,
    { startedAt: number; output: Promise<string> }
  >();
  const tasks = new WeakMap<vscode.TaskExecution, TaskRun>();
  const handOvers = new Map<number | undefined, (seen: Seen) => void>();

  function report(finished: FinishedCommand): void {
    if (!finished.command || !isWanted()) return;
    server
      .commandFinished(finished)
      .catch((error: unknown) => server.log.warn(`Not reported: ${String(error)}`));
  }

  return [
    vscode.window.onDidStartTerminalShellExecution(({ execution }) => {
      if (isWanted()) commands.set(execution, { startedAt: Date.now(), output: excerptOf(execution.read()) });
    }),

    vscode.window.onDidEndTerminalShellExecution(async ({ execution, exitCode = null, terminal }) => {
      const run = commands.get(execution);
      if (!run) return;
      const seconds = secondsSince(run.startedAt);
      const [processId, output] = await Promise.all([terminal.processId, withinWait(run.output)]);
      const { commandLine, cwd } = execution;
      const { shell } = terminal.state as { shell?: string }; // older versions of VS Code do not tell
      // A command that ends at once loses its output, so none is not known to be empty.
      const seen = { command: commandLine.value, cwd: cwd?.fsPath ?? null, output: output || null, shell };
      const isCommandCertain =
        commandLine.confidence === vscode.TerminalShellExecutionCommandLineConfidence.High;
      const handOver = handOvers.get(processId);
      if (handOver) handOver({ ...seen, isCommandCertain });
      else report({ ...seen, exitCode: mayHoldTypedAhead(seen.command) ? null : exitCode, seconds });
    }),

    vscode.tasks.onDidStartTaskProcess(({ execution, processId }) => {
      const seen = new Promise<Seen>((resolve) => handOvers.set(processId, resolve));
      tasks.set(execution, {
        processId,
        seen,
        startedAt: Date.now(),
        described: describeTask(execution.task),
      });
    }),

    vscode.tasks.onDidEndTaskProcess(async ({ execution, exitCode = null }) => {
      const run = tasks.get(execution);
      if (!run) return;
      setTimeout(() => handOvers.delete(run.processId), REMEMBER_TASK_MS);
      const seconds = secondsSince(run.startedAt);
      const seen = await withinWait(run.seen);
      const { command, shell } = seen?.isCommandCertain ? seen : run.described;
      report({
        command,
        shell,
        cwd: seen?.cwd ?? run.described.cwd,
        output: seen?.output ?? null,
        exitCode,
        seconds,
      });
    }),
  ];
}

function isWanted(): boolean {
  return vscode.workspace.getConfiguration("pmb").get("observeCommands") !== false;
}

function secondsSince(moment: number): number {
  return (Date.now() - moment) / 1000;
}

async function excerptOf(chunks: AsyncIterable<string>): Promise<string> {
  const excerpt = new Excerpt();
  for await (const chunk of chunks) excerpt.add(chunk);
  return excerpt.text();
}

function withinWait<Value>(promise: Promise<Value>): Promise<Value | undefined> {
  return Promise.race([promise, delay(OUTPUT_WAIT_MS, undefined)]);
}
