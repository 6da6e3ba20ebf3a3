/** Runs the server's actions: asks for what is missing, and displays the answers of those that only read. */

import * as vscode from "vscode";

import type { Action, Command, MemoryDetail, Revision, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline } from "../text";
import { change } from "./changes";
import { inform } from "./feedback";
import { iconOf } from "./icons";
import type { Pages } from "./pages";
import { creditOf, describeRevision, kindOf, placeOf } from "./wording";
import { askAndChange } from "./writing";

export class Actions {
  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
  ) {}

  async perform(action: Command, uri?: string): Promise<void> {
    const target = { id: action.argument.id ?? "", uri };
    switch (action.command) {
      case "pmb.locate":
        return this.goToCode(target);
      case "pmb.show":
        return this.showInFull(target);
      case "pmb.history":
        return this.showHistory(target);
      case "pmb.origin":
        return this.showOrigin(target);
    }
    if (action.asks) await askAndChange(this.server, action, action.asks, target);
    else await change(this.server, action, uri);
  }

  async offerMenu({ id, uri }: Target): Promise<void> {
    const memory = await this.server.execute<MemoryDetail>("pmb.show", { id, uri });
    // The server lists no action for a page that is this editor's own.
    const inFull: Action = { label: "Show it in full", command: "pmb.show", argument: { id } };
    const items = [...memory.actions, inFull].map((action) => ({
      action,
      label: `$(${iconOf(action)}) ${headline(action.label)}`,
    }));
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: headline(memory.content, 90) });
    if (chosen) await this.perform(chosen.action, uri);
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
    const facts = [`A ${kindOf(memory)} from ${creditOf(memory)} · ${placeOf(memory)}`];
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
}
