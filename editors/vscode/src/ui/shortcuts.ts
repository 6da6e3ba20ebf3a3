/** The commands of package.json that stand for one of the server's actions. */

import type { Action } from "../protocol";

/** In the palette and the side view, an action goes by its command's name, except where two share one. */
export function shortcutOf({ command, argument, asks }: Action): string | undefined {
  if ("always" in argument || asks === "commands" || asks === "when") return "pmb.triggers";
  if (command === "pmb.accept" || asks === "rule" || "enforce" in argument) return "pmb.rule";
  if (argument.rulesFile) return "pmb.edit"; // such a lesson is edited on its line
  if (command === "pmb.edit" && asks !== "text") return undefined;
  if (argument.shared === false) return "pmb.unshare";
  return argument.pinned === false ? "pmb.unpin" : command;
}

/** The field that an action asks for, or the one that it sets. */
export function fieldOf({ argument, asks }: Action): string | undefined {
  return asks ?? ["always", "enforce", "rule"].find((name) => name in argument);
}

export function actionFor(shortcut: string, { actions }: { actions: Action[] }): Action | undefined {
  return actions.find((action) => shortcutOf(action) === shortcut);
}
