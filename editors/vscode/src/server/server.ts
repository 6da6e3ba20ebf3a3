/** Keeps a language server running, and says once why when it cannot. */

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, ExecuteCommandRequest } from "vscode-languageclient/node";

import type { FinishedCommand } from "../protocol";
import { headline, messageOf } from "../text";
import { Client, displaySettings } from "./client";
import { chooseLaunch, type Launch, SERVER_PATH } from "./launch";
import { reportOtherVersion, reportProblem } from "./messages";
import { Problem } from "./problem";

const MAX_CRASHES = 3;
const CRASH_WINDOW_MS = 600_000;

export class Server {
  state: "starting" | "running" | "stopped" = "starting";
  /** How the server was last started with success. */
  launch?: Launch;
  private readonly changed = new vscode.EventEmitter<void>();
  /** The state changed, or the memory did. */
  readonly onDidChange = this.changed.event;

  private client?: Client;
  private problem = new Problem("PMB's server is not running. Try again.");
  private settled = Promise.resolve();
  private crashes: number[] = [];
  private versionWarnedOf?: string;

  constructor(
    private readonly context: vscode.ExtensionContext,
    readonly log: vscode.LogOutputChannel,
    /** Whether the extension offers the memory to the editor's agent, so that the server need not. */
    private readonly providesMcp: boolean,
  ) {}

  /** Those that the running server has. */
  get commands(): string[] {
    return this.client?.commands ?? [];
  }

  restart(): Promise<void> {
    this.crashes = [];
    return this.enqueue(() => this.start());
  }

  async stop(): Promise<void> {
    const { client } = this;
    this.client = undefined;
    await client?.end();
  }

  async running(): Promise<Client> {
    await this.settled;
    if (!this.client) throw this.problem;
    return this.client;
  }

  async execute<Answer>(command: string, argument: object): Promise<Answer> {
    const client = await this.running();
    return (await client.sendRequest(ExecuteCommandRequest.type, {
      command,
      arguments: [argument],
    })) as Answer;
  }

  async commandFinished(finished: FinishedCommand): Promise<void> {
    await (await this.running()).sendNotification("pmb/commandFinished", finished);
  }

  async settingsChanged(event: vscode.ConfigurationChangeEvent): Promise<void> {
    if (event.affectsConfiguration(SERVER_PATH)) return this.restart();
    if (!event.affectsConfiguration("pmb.display")) return;
    await this.settled;
    const settings = { pmb: { display: displaySettings() } };
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  /** One start at a time, however many ask for it. */
  private enqueue(work: () => Promise<void>): Promise<void> {
    this.settled = this.settled.then(work).catch((error: unknown) => {
      const unforeseen = `PMB could not start its server: ${headline(messageOf(error))}. The log has more.`;
      this.problem = error instanceof Problem ? error : new Problem(unforeseen);
      this.log.error(error instanceof Problem ? error.message : (error as Error));
      this.enter("stopped");
      void reportProblem(this.problem);
    });
    return this.settled;
  }

  private async start(): Promise<void> {
    this.enter("starting");
    await this.stop();
    const launch = await chooseLaunch(this.context, this.log);
    const client = new Client(launch, this.log, this.providesMcp);
    client.onNotification("pmb/changed", () => this.changed.fire());
    if (!(await client.begin())) {
      const cause = headline(await client.ended);
      const advice = `Reinstall it, or name another in ${SERVER_PATH}.`;
      throw new Problem(`PMB's server, ${launch.program}, did not start (${cause}). ${advice}`, SERVER_PATH);
    }
    [this.client, this.launch] = [client, launch];
    this.enter("running");
    this.checkVersion(client.initializeResult?.serverInfo?.version ?? "unknown", launch.program);
    void client.ended.then((cause) => this.enqueue(() => this.recover(client, cause)));
  }

  private async recover(client: Client, cause: string): Promise<void> {
    if (client !== this.client) return; // it was stopped on purpose
    this.client = undefined;
    this.log.warn(`The server ended: ${cause}`);
    this.crashes = [...this.crashes.filter((at) => Date.now() - at < CRASH_WINDOW_MS), Date.now()];
    if (this.crashes.length >= MAX_CRASHES) {
      throw new Problem(`PMB's server keeps stopping (${headline(cause)}). See the log, then try again.`);
    }
    await this.start();
  }

  private checkVersion(version: string, program: string): void {
    const expected = (this.context.extension.packageJSON as { version: string }).version;
    if (version === expected || version === this.versionWarnedOf) return;
    this.versionWarnedOf = version;
    void reportOtherVersion(program, version, expected);
  }

  private enter(state: Server["state"]): void {
    this.state = state;
    void vscode.commands.executeCommand("setContext", "pmb.state", state);
    this.changed.fire();
  }
}
