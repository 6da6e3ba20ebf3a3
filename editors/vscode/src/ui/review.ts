/** The review: a list that stays open while its rows are settled with their buttons. */

import * as vscode from "vscode";

import type { Action, ReviewEntry } from "../protocol";
import type { Server } from "../server/server";
import { count } from "../text";
import type { Actions } from "./actions";
import { guarded, inform } from "./feedback";
import { gather } from "./folders";
import { LESSON_SCHEME } from "./lessonFiles";
import { iconOf } from "./icons";
import { type Row, rowOf } from "./pickers";

interface ActionButton extends vscode.QuickInputButton {
  action: Action;
}

export async function review(server: Server, actions: Actions, isResumed = false): Promise<void> {
  const picker = vscode.window.createQuickPick<Row>();
  picker.placeholder = "Settle each with its buttons, or press Enter for its menu";
  picker.matchOnDetail = picker.keepScrollPosition = true;
  picker.onDidHide(() => picker.dispose());

  async function load(): Promise<void> {
    picker.busy = true;
    const entries = await gather<ReviewEntry>(server, "pmb.review").catch((error: unknown) => {
      picker.dispose();
      throw error;
    });
    picker.busy = false;
    picker.title = `Review: ${count(entries.length, "item")}`;
    picker.items = entries.map((entry) => ({
      ...rowOf(entry, entry.reasons.join("; ")),
      buttons: entry.actions.map(buttonFor),
    }));
    if (entries.length) return;
    picker.dispose();
    if (!isResumed) inform("Nothing needs review.");
  }

  picker.onDidTriggerItemButton(({ item, button }) =>
    guarded(async () => {
      const { action } = button as ActionButton;
      await guarded(() => actions.perform(action, item.target.uri)); // a refused row is drawn anew too
      // An input box or a dialog has taken the picker's place, or else an editor that the picker would cover.
      if (!action.asks && !action.confirm) await load();
      else if (vscode.window.activeTextEditor?.document.uri.scheme === LESSON_SCHEME) picker.dispose();
      else await review(server, actions, true);
    }),
  );
  picker.onDidAccept(() =>
    guarded(() => picker.activeItems[0] && actions.offerMenu(picker.activeItems[0].target)),
  );
  picker.show();
  await load();
}

function buttonFor(action: Action): ActionButton {
  return { action, tooltip: action.label, iconPath: new vscode.ThemeIcon(iconOf(action)) };
}
