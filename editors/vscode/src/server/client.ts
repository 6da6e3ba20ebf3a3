/** One run of the language server. */

import { type ChildProcess, spawn } from "node:child_process";

import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  ExecuteCommandRequest,
  LanguageClient,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";

import { Excerpt } from "../runs/excerpt";
import { messageOf } from "../text";
import type { Launch } from "./launch";

const START_SECONDS = 90;

export function displaySettings(): Record<string, boolean> {
  const settings = vscode.workspace.getConfiguration("pmb.display");
  return Object.fromEntries(
    ["lenses", "hovers", "rules"].map((name) => [name, settings.get(name) !== false]),
  );
}

export class Client extends LanguageClient {
  /** Resolves, with the process's last words, when it has ended for any reason. */
  readonly ended: Promise<string>;
  private readonly child: ChildProcess;

  constructor({ program, cwd, env }: Launch, log: vscode.LogOutputChannel, providesMcp: boolean) {
    const child = spawn(program, ["serve"], { cwd, env, windowsHide: true });
    super("pmb", "PMB", () => Promise.resolve(child), {
      documentSelector: [{ scheme: "file" }],
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: {
        provideHover: async (file, at, token, next) => this.withLinks(await next(file, at, token)),
      },
      initializationOptions: {
        promptsForText: true,
        changeNotifications: true,
        hoverCommands: true,
        providesMcp: providesMcp ? "vscode" : undefined,
        display: displaySettings(),
      },
      // Whoever waits on `ended` restarts the server, and tells the user once.
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
    });
    this.child = child;
    const errors = new Excerpt();
    child.stderr.on("data", (data: Buffer) => errors.add(data.toString()));
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => resolve(error.message));
      child.on("close", (code, signal) => {
        const lastLine = signal ? undefined : errors.text().trim().split("\n").at(-1);
        resolve(lastLine || (signal ?? `exit code ${String(code)}`));
      });
    });
  }

  get commands(): string[] {
    return this.initializeResult?.capabilities.executeCommandProvider?.commands ?? [];
  }

  /** False if it ended, or was ended for not answering. */
  async begin(): Promise<boolean> {
    const deadline = setTimeout(() => this.child.kill("SIGKILL"), START_SECONDS * 1000);
    const started = this.start().catch((error: unknown) => {
      this.warn(messageOf(error));
      this.child.kill();
    });
    await Promise.race([started, this.ended]);
    clearTimeout(deadline);
    return this.state === State.Running;
  }

  async end(): Promise<void> {
    if (this.state === State.Running)
      await this.stop().catch((error: unknown) => this.warn(messageOf(error)));
    this.child.kill();
  }

  /** The library would show several notifications for one dead server. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  /** The extension registers the commands itself: they ask for text, and outlive a server. */
  override registerFeature(feature: Parameters<LanguageClient["registerFeature"]>[0]): void {
    if ("registrationType" in feature && feature.registrationType.method === ExecuteCommandRequest.method)
      return;
    super.registerFeature(feature);
  }

  /** Only links to the server's own commands work in a hover. */
  private withLinks(hover: vscode.Hover | null | undefined): vscode.Hover | null | undefined {
    const enabledCommands = this.commands.filter((command) => command.startsWith("pmb."));
    for (const part of hover?.contents ?? [])
      if (part instanceof vscode.MarkdownString) part.isTrusted = { enabledCommands };
    return hover;
  }
}
