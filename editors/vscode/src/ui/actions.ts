/** What can be done to one memory. */

import * as vscode from "vscode";

import type { Action, Memory, MemoryDetail, Target } from "../protocol";
import type { Server } from "../server/server";
import { headline } from "../text";
import { flash, guarded, inform } from "./feedback";
import type { Pages } from "./pages";
import { editRule, editText } from "./writing";

const DONE: Partial<Record<string, string>> = {
  "pmb.markFollowed": "Marked followed",
  "pmb.markIgnored": "Marked ignored",
  "pmb.confirm": "Confirmed",
  "pmb.restore": "Restored",
};
const ICONS: Partial<Record<string, string>> = {
  "pmb.locate": "go-to-file",
  "pmb.confirm": "check",
  "pmb.edit": "edit",
  "pmb.markFollowed": "thumbsup",
  "pmb.markIgnored": "thumbsdown",
  "pmb.pin": "pin",
  "pmb.show": "output",
  "pmb.origin": "comment-discussion",
  "pmb.trial": "beaker",
  "pmb.forget": "trash",
  "pmb.restore": "discard",
};

export function iconOf({ command, asks }: Action): string {
  return asks === "rule" ? "law" : (ICONS[command] ?? "play");
}

export class Actions {
  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
  ) {}

  async perform({ command, argument, asks }: Omit<Action, "label">, target: Target): Promise<void> {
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
      case "pmb.origin":
        return this.showOrigin(target);
    }
    await this.server.execute(command, { ...target, ...argument });
    flash(DONE[command] ?? "Done");
  }

  private async offerMenu(target: Target): Promise<void> {
    const memory = await this.server.execute<Memory>("pmb.show", target);
    const items = menuOf(memory).map((action) => ({ action, label: `$(${iconOf(action)}) ${action.label}` }));
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: headline(memory.content, 90) });
    if (chosen) await this.perform(chosen.action, target);
  }

  private async forget(target: Target): Promise<void> {
    const { content } = await this.server.execute<Memory>("pmb.forget", target);
    void guarded(async () => {
      if (await vscode.window.showInformationMessage(`Forgotten: ${headline(content, 60)}`, "Undo")) {
        await this.perform({ command: "pmb.restore" }, target);
      }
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
    const facts = [`A ${kindOf(memory)} from ${authorOf(memory)} · ${placeOf(memory)}`];
    if (memory.stale) facts.push(`Stale: ${memory.stale}.`);
    await this.pages.show("Memory", [memory.content, "", ...facts, ...memory.evidence].join("\n"));
  }

  private async showOrigin(target: Target): Promise<void> {
    const origin = await this.server.execute<{ agent: string; text: string } | null>("pmb.origin", target);
    if (origin) await this.pages.show("Origin", `From a conversation with ${origin.agent}\n\n${origin.text}`);
    else inform("No conversation is on record for this memory.");
  }
}

export function kindOf(memory: Pick<Memory, "kind">): string {
  return memory.kind.replaceAll("_", " ");
}

export function authorOf(memory: Memory): string {
  return memory.author.startsWith("person") ? "a person" : memory.author.replace(/^agent:/, "");
}

export function placeOf(memory: Memory): string {
  return memory.scope === "user" ? "all projects" : (memory.anchor ?? "whole project");
}

function menuOf(memory: Memory): Action[] {
  const { pinned, status, anchor } = memory;
  const offers: [unknown, Action][] = [
    [memory.stale, { label: "Still true", command: "pmb.confirm" }],
    [true, { label: "Edit", command: "pmb.edit" }],
    [status, { label: "Mark followed", command: "pmb.markFollowed" }],
    [status, { label: "Mark ignored", command: "pmb.markIgnored" }],
    [true, { label: pinned ? "Unpin" : "Pin", command: "pmb.pin", argument: { pinned: !pinned } }],
    [status, { label: "Add a rule", command: "pmb.edit", asks: "rule" }],
    [anchor, { label: "Go to its code", command: "pmb.locate" }],
    [true, { label: "Show it in full", command: "pmb.show" }],
    [memory.session, { label: "Show where it came from", command: "pmb.origin" }],
    [true, { label: "Forget", command: "pmb.forget" }],
  ];
  return offers.flatMap(([applies, action]) => (applies ? [action] : []));
}
