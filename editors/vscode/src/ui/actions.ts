/** Runs the server's actions: asks for what is missing, and displays the answers of those that only read. */

import * as vscode from "vscode";

import type {
  Action,
  Command,
  Explanation,
  InFolder,
  Memory,
  MemoryDetail,
  Revision,
  SelectionMenu,
  Target,
} from "../protocol";
import type { Server } from "../server/server";
import { headline, listed } from "../text";
import { change } from "./changes";
import { inform } from "./feedback";
import { distinct } from "./folders";
import { iconOf } from "./icons";
import type { Pages } from "./pages";
import { shortcutOf } from "./shortcuts";
import { creditOf, describeRevision, describeTriggers, describeTurn, kindOf, placeOf } from "./wording";
import { askAndChange } from "./writing";

// By the command that offers each.
const PARTS = {
  "pmb.triggers": { title: "When it is given", advice: "Choose what calls for it" },
  "pmb.rule": { title: "Its rule", advice: "Set its rule or enforce it" },
};

export class Actions {
  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
  ) {}

  async perform(action: Command, uri?: string): Promise<void> {
    const target = { id: action.argument.id ?? "", uri };
    switch (action.command) {
      case "pmb.locate":
        return this.goToCode({ ...action.argument, ...target });
      case "pmb.show":
        return this.showInFull(target);
      case "pmb.history":
        return this.showHistory(target);
      case "pmb.origin":
        return this.showOrigin(target);
      case "pmb.why":
        return this.showWhy(target);
    }
    if (action.asks) await askAndChange(this.server, action, action.asks, target);
    else await change(this.server, action, uri);
  }

  /** The `suggested` actions, of a row in review, come first. */
  async offerMenu({ id, uri }: Target, suggested: Action[] = []): Promise<void> {
    const memory = await this.server.execute<MemoryDetail>("pmb.show", { id, uri });
    // The server lists no action for a page that is this editor's own.
    const inFull: Action = { label: "Show it in full", command: "pmb.show", argument: { id } };
    const offered = distinct([...suggested, ...memory.actions, inFull], ({ label }) => label);
    const items = offered.map((action) => itemOf(action, memory));
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: headline(memory.content, 90) });
    if (chosen) await this.perform(chosen.action, uri);
  }

  async offerSelection({ summary, actions, uri }: InFolder<SelectionMenu>): Promise<void> {
    if (!actions.length) {
      inform(`${summary}.`);
      return;
    }
    const chosen = await vscode.window.showQuickPick(
      actions.map((action) => itemOf(action)),
      { placeHolder: summary },
    );
    if (chosen) await this.perform(chosen.action, uri);
  }

  /** A part of a lesson's menu. It comes back after each action, until it is dismissed. */
  async offerPart(part: keyof typeof PARTS, { id, uri }: Target): Promise<void> {
    const memory = await this.server.execute<MemoryDetail>("pmb.show", { id, uri });
    const { title, advice } = PARTS[part];
    const chosen = await vscode.window.showQuickPick(
      memory.actions.filter((action) => shortcutOf(action) === part).map((action) => itemOf(action, memory)),
      {
        title: listed(title, headline(memory.content, 50)),
        placeHolder: `${advice}, and press Escape when you are done`,
      },
    );
    if (!chosen) return;
    await this.perform(chosen.action, uri);
    await this.offerPart(part, { id, uri });
  }

  /** One with no code is shown in full instead. */
  private async goToCode(target: Target): Promise<void> {
    const place = await this.server.execute<{ uri: string; line: number } | null>("pmb.locate", target);
    if (!place) return this.showInFull(target);
    const selection = new vscode.Range(place.line, 0, place.line, 0);
    await vscode.window.showTextDocument(vscode.Uri.parse(place.uri), { selection });
  }

  private async showInFull(target: Target): Promise<void> {
    const memory = await this.server.execute<MemoryDetail>("pmb.show", target);
    const facts = [
      `A ${kindOf(memory)} from ${creditOf(memory)} · ${placeOf(memory)}`,
      ...memory.rule_lines,
      ...describeTriggers(memory),
    ];
    if (memory.stale) facts.push(`Stale: ${memory.stale}.`);
    for (const each of memory.subfacts.filter(({ state }) => state === memory.state))
      facts.push(`Subfact${each.pinned ? " (pinned)" : ""}: ${each.content}`);
    await this.pages.show("Memory", [memory.content, "", ...facts, ...memory.evidence].join("\n"));
  }

  private async showHistory(target: Target): Promise<void> {
    const revisions = await this.server.execute<Revision[]>("pmb.history", target);
    await this.pages.show("History", revisions.map(describeRevision).join("\n\n"));
  }

  private async showOrigin(target: Target): Promise<void> {
    const origin = await this.server.execute<{ agent: string; text: string } | null>("pmb.origin", target);
    if (origin) await this.pages.show("Origin", `From a conversation with ${origin.agent}\n\n${origin.text}`);
    else inform("No conversation is on record for this memory.");
  }

  private async showWhy(target: Target): Promise<void> {
    const [memory, { turns }] = await Promise.all([
      this.server.execute<MemoryDetail>("pmb.show", target),
      this.server.execute<Explanation>("pmb.why", target),
    ]);
    const lesson = [memory.content, ...describeTriggers(memory)].join("\n");
    const answers = turns.length ? turns.map(describeTurn) : ["No agent's turn is on record yet."];
    await this.pages.show("Why It Was Told, or Not", [lesson, ...answers].join("\n\n"));
  }
}

/** One that edits a list or a rule shows what is there now. */
export function itemOf(action: Action, memory?: Memory): vscode.QuickPickItem & { action: Action } {
  const entries = memory && (action.asks === "commands" || action.asks === "when") ? memory[action.asks] : [];
  const description = listed(...entries, action.asks === "rule" && memory?.rule_text);
  return { action, label: `$(${iconOf(action)}) ${headline(action.label)}`, description };
}
