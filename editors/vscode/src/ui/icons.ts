/** The icon of an action, in a menu or on a button. */

import type { Action } from "../protocol";
import { fieldOf } from "./shortcuts";

// By the field that an action asks for or sets, else by its command.
const ICONS: Partial<Record<string, string>> = {
  text: "edit",
  rule: "law",
  enforce: "lock",
  anchor: "location",
  commands: "terminal",
  when: "quote",
  always: "megaphone",
  "pmb.why": "question",
  "pmb.locate": "go-to-file",
  "pmb.confirm": "check",
  "pmb.markFollowed": "thumbsup",
  "pmb.markIgnored": "thumbsdown",
  "pmb.pin": "pin",
  "pmb.show": "output",
  "pmb.origin": "comment-discussion",
  "pmb.trial": "beaker",
  "pmb.history": "history",
  "pmb.undo": "discard",
  "pmb.restore": "redo",
  "pmb.move": "arrow-swap",
  "pmb.share": "organization",
  "pmb.accept": "check-all",
  "pmb.merge": "merge",
  "pmb.keepApart": "split-horizontal",
  "pmb.forget": "trash",
  "pmb.delete": "flame",
};

export function iconOf(action: Action): string {
  if (action.argument.always === false) return "mute";
  if (action.argument.enforce === false) return "unlock";
  return ICONS[fieldOf(action) ?? action.command] ?? "play";
}
