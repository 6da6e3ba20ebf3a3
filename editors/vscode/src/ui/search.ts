/** Searching the memory as the user types. */

import * as vscode from "vscode";

import type { Recalled } from "../protocol";
import type { Server } from "../server/server";
import { headline, listed } from "../text";
import type { Actions } from "./actions";
import { guarded } from "./feedback";
import { askEachFolder, distinct, folderName } from "./folders";
import type { Row } from "./pickers";
import { kindOf } from "./wording";

const TYPING_PAUSE_MS = 200;
const ONLY_LESSONS = { iconPath: new vscode.ThemeIcon("filter"), tooltip: "Search only lessons" };
const EVERYTHING = { iconPath: new vscode.ThemeIcon("filter-filled"), tooltip: "Search all memory" };

export function search(server: Server, actions: Actions): void {
  const picker = vscode.window.createQuickPick<Row>();
  picker.placeholder = "Search the memory, in your own words";
  picker.title = "All memory";
  picker.buttons = [ONLY_LESSONS];
  let kind: "lesson" | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function update(query: string): Promise<void> {
    const asked = kind;
    picker.busy = true;
    try {
      const rows = query.trim() ? await recall(server, query, asked) : [];
      if (query === picker.value && asked === kind) picker.items = rows;
    } finally {
      picker.busy = query !== picker.value;
    }
  }

  picker.onDidChangeValue((query) => {
    clearTimeout(timer);
    timer = setTimeout(() => void guarded(() => update(query)), TYPING_PAUSE_MS);
  });
  picker.onDidTriggerButton(() => {
    kind = kind ? undefined : "lesson";
    picker.title = kind ? "Only lessons" : "All memory";
    picker.buttons = [kind ? EVERYTHING : ONLY_LESSONS];
    return guarded(() => update(picker.value));
  });
  picker.onDidAccept(() =>
    guarded(() => picker.activeItems[0] && actions.offerMenu(picker.activeItems[0].target)),
  );
  picker.onDidHide(() => {
    clearTimeout(timer);
    picker.dispose();
  });
  picker.show();
}

async function recall(server: Server, query: string, kind?: string): Promise<Row[]> {
  const answers = await askEachFolder<Recalled>(server, "pmb.recall", { query, kind });
  // Scores of different repositories do not compare, so their results alternate.
  const ranked = answers
    .flatMap(({ uri, answer }) => answer.results.map((result, rank) => ({ ...result, uri, rank })))
    .sort((a, b) => a.rank - b.rank);
  return distinct(ranked, (result) => result.ulid).map(({ ulid, uri, event_type: kind, branch, ...hit }) => ({
    target: { id: ulid, uri },
    label: headline(hit.content),
    description: listed(kindOf({ kind }), hit.standing, branch && `on ${branch}`, folderName(uri)),
    alwaysShow: true, // a match in meaning may share no letter with the query
  }));
}
