/** The status bar item, and the page of recent turns that it opens. */

import * as vscode from "vscode";

import type { Memory, Turn } from "../protocol";
import type { Server } from "../server/server";
import { count, headline, messageOf } from "../text";
import { askEachFolder, distinct, folderName } from "./folders";
import { onChange } from "./refreshing";
import { PAGE_COMMANDS, type ShownTurn, toldPage } from "./toldPage";

const TITLE = "What the Agent Was Told";
const TURNS_SHOWN = 20;
const STATUS_BAR = "pmb.display.statusBar";

export class Told implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("pmb.told", vscode.StatusBarAlignment.Right);
  private readonly subscriptions: vscode.Disposable[];
  private panel?: vscode.WebviewPanel;

  constructor(private readonly server: Server) {
    this.item.name = "PMB";
    this.subscriptions = [
      this.item,
      server.onDidChange(() => server.state !== "running" && this.drawItem()),
      onChange(server, () => this.refresh()),
      vscode.workspace.onDidChangeConfiguration(() => this.placeItem()),
    ];
    this.placeItem();
  }

  async open(): Promise<void> {
    const page = await this.page(await this.turns(TURNS_SHOWN));
    if (this.panel) {
      this.panel.reveal();
    } else {
      const options = { enableCommandUris: PAGE_COMMANDS, enableFindWidget: true, localResourceRoots: [] };
      this.panel = vscode.window.createWebviewPanel("pmb.told", TITLE, vscode.ViewColumn.Beside, options);
      this.panel.onDidDispose(() => (this.panel = undefined));
    }
    this.panel.webview.html = page;
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions, ...(this.panel ? [this.panel] : [])).dispose();
  }

  private async refresh(): Promise<void> {
    if (this.server.state !== "running") return;
    let turns: ShownTurn[] = [];
    try {
      turns = await this.turns(this.panel ? TURNS_SHOWN : 1);
      const page = this.panel && (await this.page(turns));
      if (page && this.panel) this.panel.webview.html = page;
    } finally {
      this.drawItem(turns[0]);
    }
  }

  private async turns(limit: number): Promise<ShownTurn[]> {
    const answers = await askEachFolder<Turn[]>(this.server, "pmb.told", { limit });
    const turns = answers.flatMap(({ uri, answer }) =>
      answer.map((turn) => ({ ...turn, uri, folder: folderName(uri) })),
    );
    return distinct(turns, ({ id, at }) => `${id} ${at}`)
      .sort((a, b) => b.at - a.at)
      .slice(0, limit);
  }

  private async page(turns: ShownTurn[]): Promise<string> {
    const targets = turns.flatMap(({ lessons, uri }) => lessons.map(({ id }) => ({ id, uri })));
    const actions = new Map<string, Memory["actions"]>();
    for (const target of distinct(targets, ({ id }) => id)) {
      try {
        actions.set(target.id, (await this.server.execute<Memory>("pmb.show", target)).actions);
      } catch (error) {
        this.server.log.warn(`pmb.show: ${messageOf(error)}`); // erased meanwhile, so it gets no links
      }
    }
    return toldPage(turns, actions);
  }

  private placeItem(): void {
    if (vscode.workspace.getConfiguration().get(STATUS_BAR) === false) this.item.hide();
    else this.item.show();
  }

  private drawItem(latest?: Turn): void {
    const memories = count(latest?.lessons.length ?? 0, "memory", "memories"); // facts are among them
    const looks = {
      starting: ["$(loading~spin) PMB", "Starting the server", "pmb.showLog"],
      stopped: ["$(warning) PMB", "The server is not running. Click to try again", "pmb.restart"],
      running: latest
        ? [
            `$(lightbulb) Told ${memories}`,
            `PMB last told ${headline(latest.recipient)} ${memories}`,
            "pmb.told",
          ]
        : ["$(lightbulb) PMB", "No agent has been told anything yet", "pmb.told"],
    } satisfies Record<string, [string, string, string]>;
    [this.item.text, this.item.tooltip, this.item.command] = looks[this.server.state];
  }
}
