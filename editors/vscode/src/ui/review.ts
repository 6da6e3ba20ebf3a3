/** The review: a list that stays open while its rows are settled, with their buttons or several at once. */

import * as vscode from "vscode";

import type { Action, InFolder, ReviewEntry, SelectionMenu } from "../protocol";
import type { Server } from "../server/server";
import { count, headline } from "../text";
import { type Actions, itemOf } from "./actions";
import { guarded, inform } from "./feedback";
import { gather } from "./folders";
import { LESSON_SCHEME } from "./lessonFiles";
import { iconOf } from "./icons";
import type { Pages } from "./pages";
import { type Row, rowOf } from "./pickers";
import { menuOf } from "./selection";
import { describeEntry } from "./wording";

type Entry = InFolder<ReviewEntry>;

interface ActionButton extends vscode.QuickInputButton {
  action: Action;
}

const READ = { tooltip: "Read it whole", iconPath: new vscode.ThemeIcon("book") };

export async function review(
  server: Server,
  actions: Actions,
  pages: Pages,
  isResumed = false,
): Promise<void> {
  const picker = vscode.window.createQuickPick<Row & { entry: Entry }>();
  picker.placeholder = "Use a row's buttons, or tick some. Enter opens the menu";
  picker.matchOnDetail = picker.keepScrollPosition = picker.canSelectMany = true;
  picker.onDidHide(() => picker.dispose());

  async function load(row = 0): Promise<void> {
    picker.busy = true;
    const entries = await gather<ReviewEntry>(server, "pmb.review").catch((error: unknown) => {
      picker.dispose();
      throw error;
    });
    picker.busy = false;
    picker.title = `Review: ${count(entries.length, "item")}`;
    const ticked = new Set(picker.selectedItems.map(({ entry }) => seenAs(entry)));
    picker.items = entries.map((entry) => ({
      ...rowOf(entry, entry.reasons.join("; ")),
      buttons: [...entry.actions.map(buttonFor), READ],
      entry,
    }));
    picker.selectedItems = picker.items.filter(({ entry }) => ticked.has(seenAs(entry)));
    // A list with checkboxes starts with no active row, and Enter needs one.
    picker.activeItems = picker.items.slice(Math.min(row, entries.length - 1)).slice(0, 1);
    if (entries.length) return;
    picker.dispose();
    if (!isResumed) inform("Nothing needs review.");
  }

  /** Comes back to the review, unless an editor has opened that the list would cover. */
  async function settle(action: Action, uri?: string): Promise<void> {
    await guarded(() => actions.perform(action, uri)); // a refused row is drawn anew too
    if (vscode.window.activeTextEditor?.document.uri.scheme === LESSON_SCHEME && action.asks)
      picker.dispose();
    else await review(server, actions, pages, true);
  }

  /** A row has room for one line of its reasons. The actions stay at hand, for the revisions on the page. */
  async function read(entries: Entry[], menu: InFolder<SelectionMenu>): Promise<void> {
    picker.dispose();
    await pages.show("Review", entries.map(describeEntry).join("\n\n"));
    const buttons = menu.actions.map((action) => ({ title: action.label, action }));
    const pressed = await vscode.window.showInformationMessage(menu.summary, ...buttons);
    if (pressed) await settle(pressed.action, menu.uri);
  }

  async function offerSelection(entries: Entry[]): Promise<void> {
    const menu = await menuOf(server, entries);
    const reading = { label: "$(book) Read them whole", action: undefined };
    const items = [...menu.actions.map((action) => itemOf(action)), reading];
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: menu.summary });
    if (chosen) await (chosen.action ? settle(chosen.action, menu.uri) : read(entries, menu));
  }

  picker.onDidTriggerItemButton(({ item, button }) =>
    guarded(async () => {
      const { entry } = item;
      if (!("action" in button)) return read([entry], { ...entry, summary: headline(entry.content) });
      const { action } = button as ActionButton;
      // An input box or a dialog takes the picker's place.
      if (action.asks || action.confirm) return settle(action, entry.uri);
      await guarded(() => actions.perform(action, entry.uri));
      await load(Math.max(0, picker.items.indexOf(item)));
    }),
  );
  picker.onDidAccept(() =>
    guarded(async () => {
      const rows = picker.selectedItems.length ? picker.selectedItems : picker.activeItems;
      if (rows.length > 1) await offerSelection(rows.map(({ entry }) => entry));
      else if (rows[0]) await actions.offerMenu(rows[0].target, rows[0].entry.actions);
    }),
  );
  picker.show();
  await load();
}

/** A row that has changed is no longer the one that was ticked. */
function seenAs({ id, revision }: Entry): string {
  return `${id} ${revision}`;
}

function buttonFor(action: Action): ActionButton {
  return { action, tooltip: action.label, iconPath: new vscode.ThemeIcon(iconOf(action)) };
}
