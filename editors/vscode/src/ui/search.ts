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

export function search(server: Server, actions: Actions): void {
  const picker = vscode.window.createQuickPick<Row>();
  picker.placeholder = "Search the memory, in your own words";
  let timer: NodeJS.Timeout | undefined;

  async function update(query: string): Promise<void> {
    picker.busy = true;
    try {
      const rows = query.trim() ? await recall(server, query) : [];
      if (query === picker.value) picker.items = rows;
    } finally {
      picker.busy = query !== picker.value;
    }
  }

  picker.onDidChangeValue((query) => {
    clearTimeout(timer);
    timer = setTimeout(() => void guarded(() => update(query)), TYPING_PAUSE_MS);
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

async function recall(server: Server, query: string): Promise<Row[]> {
  const answers = await askEachFolder<Recalled>(server, "pmb.recall", { query });
  // Scores of different repositories do not compare, so their results alternate.
  const ranked = answers
    .flatMap(({ uri, answer }) => answer.results.map((result, rank) => ({ ...result, uri, rank })))
    .sort((a, b) => a.rank - b.rank);
  return distinct(ranked, (result) => result.ulid).map(({ ulid, uri, content, event_type, standing }) => ({
    target: { id: ulid, uri },
    label: headline(content),
    description: listed(kindOf({ kind: event_type }), standing, folderName(uri)),
    alwaysShow: true, // a match in meaning may share no letter with the query
  }));
}
