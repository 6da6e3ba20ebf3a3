/** What can be done to one memory. */

import * as vscode from "vscode";

import type { Action, Changed, Memory, MemoryDetail, Revision, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline, inert } from "../text";
import { flash, guarded, inform } from "./feedback";
import { iconOf, menuOf } from "./menu";
import type { Pages } from "./pages";
import { creditOf, describeRevision, kindOf, placeOf } from "./wording";
import { editRule, editText } from "./writing";

// These say so in the status bar. Any other change gets a notification, with Undo.
const DONE: Partial<Record<string, string>> = {
  "pmb.markFollowed": "Marked followed",
  "pmb.markIgnored": "Marked ignored",
  "pmb.confirm": "Confirmed",
  "pmb.restore": "Restored",
  "pmb.pin": "Done",
  "pmb.undo": "Undone",
};

export class Actions {
  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
  ) {}

  async perform({ command, argument, asks }: Omit<Action, "label">, on: Target): Promise<void> {
    // A review entry about a pair may act on either of the two.
    const { id, revision } = argument?.id ? argument : on;
    const target = { id: id ?? on.id, uri: on.uri, revision };
    switch (command) {
      case "pmb.open":
        return this.offerMenu(target);
      case "pmb.edit":
        return (asks === "rule" ? editRule : editText)(this.server, target);
      case "pmb.forget":
        return this.forget(target);
      case "pmb.locate":
        return this.goToCode(target);
      case "pmb.show":
        return this.showInFull(target);
      case "pmb.history":
        return this.showHistory(target);
      case "pmb.origin":
        return this.showOrigin(target);
    }
    const before = await this.server.execute<Memory>("pmb.show", target);
    const after = await this.server.execute<Partial<Changed> | null>(command, { ...argument, ...target });
    if (DONE[command] || (after?.revision ?? 0) <= before.revision) {
      if (after?.also) inform(inert(after.also));
      flash(DONE[command] ?? "Done");
    } else this.offerUndo("Changed", { ...before, ...after }, "pmb.undo", target);
  }

  private async offerMenu(target: Target): Promise<void> {
    const memory = await this.server.execute<Memory>("pmb.show", target);
    const items = menuOf(memory).map((action) => ({ action, label: `$(${iconOf(action)}) ${action.label}` }));
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: headline(memory.content, 90) });
    if (chosen) await this.perform(chosen.action, { ...target, revision: memory.revision });
  }

  private async forget(target: Target): Promise<void> {
    const forgotten = await this.server.execute<Changed>("pmb.forget", target);
    this.offerUndo("Forgotten", forgotten, "pmb.restore", target);
  }

  private offerUndo(
    done: string,
    { content, also, revision }: Changed,
    command: string,
    target: Target,
  ): void {
    const message = `${done}: ${headline(content, 60)}${also ? ` · ${inert(also)}` : ""}`;
    void guarded(async () => {
      if (await vscode.window.showInformationMessage(message, "Undo"))
        await this.perform({ command }, { ...target, revision });
    });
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
