/** The actions that suit a memory, and their icons. */

import type { Action, Memory } from "../protocol";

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
  "pmb.history": "history",
  "pmb.undo": "discard",
  "pmb.move": "arrow-swap",
  "pmb.share": "organization",
  "pmb.accept": "check-all",
  "pmb.merge": "merge",
  "pmb.keepApart": "split-horizontal",
  "pmb.forget": "trash",
};

export function iconOf({ command, asks }: Action): string {
  return asks === "rule" ? "law" : (ICONS[command] ?? "play");
}

export function menuOf(memory: Memory): Action[] {
  const { pinned, status, anchor, shared, trial } = memory;
  const isUserWide = memory.scope === "user";
  const offers: [unknown, Action][] = [
    [memory.stale, { label: "Still true", command: "pmb.confirm" }],
    [true, { label: "Edit", command: "pmb.edit" }],
    [status, { label: "Mark followed", command: "pmb.markFollowed" }],
    [status, { label: "Mark ignored", command: "pmb.markIgnored" }],
    [true, { label: pinned ? "Unpin" : "Pin", command: "pmb.pin", argument: { pinned: !pinned } }],
    [status, { label: "Add a rule", command: "pmb.edit", asks: "rule" }],
    [trial === "offered", { label: "Start a trial", command: "pmb.trial", argument: { on: true } }],
    [
      trial && trial !== "offered",
      { label: "Stop its trial", command: "pmb.trial", argument: { on: false } },
    ],
    [anchor, { label: "Go to its code", command: "pmb.locate" }],
    [true, { label: "Show it in full", command: "pmb.show" }],
    [memory.session, { label: "Show where it came from", command: "pmb.origin" }],
    [true, { label: "Show its history", command: "pmb.history" }],
    [memory.revision > 1, { label: "Undo the last change", command: "pmb.undo" }],
    [isUserWide, { label: "Keep to this project", command: "pmb.move", argument: { scope: "project" } }],
    [!isUserWide, { label: "Use in all my projects", command: "pmb.move", argument: { scope: "user" } }],
    [
      !isUserWide,
      {
        label: shared ? "Stop sharing" : "Share with the team",
        command: "pmb.share",
        argument: { shared: !shared },
      },
    ],
    [true, { label: "Forget", command: "pmb.forget" }],
  ];
  return offers.flatMap(([applies, action]) => (applies ? [action] : []));
}
