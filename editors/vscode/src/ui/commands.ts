/** The commands, as the palette, a lens, a hover, a code action or the side view calls them. */

import * as vscode from "vscode";

import type { Action, InFolder, Memory } from "../protocol";
import type { Server } from "../server/server";
import { Actions } from "./actions";
import { change } from "./changes";
import { guarded } from "./feedback";
import { chooseFolder } from "./folders";
import type { Pages } from "./pages";
import { pickAmong, pickMemory } from "./pickers";
import { review } from "./review";
import { search } from "./search";
import { menuOf } from "./selection";
import { actionFor } from "./shortcuts";
import type { Told } from "./told";
import { choosePlace, placeOfCursor, remember } from "./writing";

/** The palette passes nothing, the side view a row, and a link or a code action the action's argument. */
type Given = Action["argument"] & {
  memory?: InFolder<Memory>;
  ids?: string[];
  uri?: string;
  line?: number;
  confirm?: string;
  asks?: string;
};

/** With the row that was clicked, the side view passes all the selected rows, if it is one of several. */
type Selected = (Pick<Given, "memory"> | null | undefined)[];

/** The fields that say which memory is meant, and change nothing. */
const SEEN = ["id", "revision"];

export interface Manifest {
  contributes: { commands: { command: string; title: string }[] };
}

/** While the view is being redrawn, VS Code passes nothing for the rows that it has let go. */
function memoriesIn(selected: Selected): InFolder<Memory>[] {
  if (!selected.every(Boolean))
    throw new Error("The list was being redrawn, so nothing was done. Try again.");
  return selected.flatMap((row) => row?.memory ?? []);
}

export function registerCommands(
  server: Server,
  pages: Pages,
  told: Told,
  manifest: Manifest,
): vscode.Disposable {
  const actions = new Actions(server, pages);
  const titles = new Map(manifest.contributes.commands.map(({ command, title }) => [command, title]));
  const titleOf = (command: string) => titles.get(command) ?? command;

  const own: Partial<Record<string, (given: Given) => unknown>> = {
    "pmb.remember": async ({ uri, line }) =>
      remember(server, line === undefined ? (placeOfCursor() ?? (await choosePlace())) : { uri, line }),
    "pmb.rememberWidely": async () => remember(server, await choosePlace()),
    async "pmb.open"({ id, ids, uri, memory }) {
      const target =
        memory ??
        (id
          ? { id, uri }
          : await (ids ? pickAmong(server, ids, uri) : pickMemory(server, titleOf("pmb.open"))));
      if (target) await actions.offerMenu(target);
    },
    "pmb.import": (given) => server.execute("pmb.import", given), // the server asks, and shows the result
    "pmb.moveOut": ({ uri, ...argument }) => change(server, { command: "pmb.moveOut", argument }, uri),
    "pmb.triggers": (given) => offerPart("pmb.triggers", given),
    "pmb.rule": (given) => offerPart("pmb.rule", given),
    "pmb.recall": () => search(server, actions),
    "pmb.review": () => review(server, actions, pages),
    "pmb.told": () => told.open(),
    async "pmb.impact"() {
      const folder = await chooseFolder();
      if (folder)
        await pages.show("Impact", (await server.execute<{ text: string }>("pmb.report", folder)).text);
    },
    "pmb.restart": () => server.restart(),
    "pmb.showLog": () => server.log.show(),
  };

  async function offerPart(command: "pmb.triggers" | "pmb.rule", { id, uri }: Given): Promise<void> {
    const target = id ? { id, uri } : await pickMemory(server, titleOf(command), command);
    if (target) await actions.offerPart(command, target);
  }

  async function act(command: string, { memory, uri, confirm, asks, ...argument }: Given): Promise<void> {
    if (argument.id) {
      // The server leaves the text of an edit to a client that says `promptsForText`.
      const lacksText = command === "pmb.edit" && Object.keys(argument).every((key) => SEEN.includes(key));
      const field = asks ?? (lacksText ? "text" : undefined);
      return actions.perform({ command, argument, confirm, asks: field }, uri);
    }
    const chosen = memory ?? (await pickMemory(server, titleOf(command), command));
    const action = chosen && actionFor(command, chosen);
    if (action) await actions.perform(action, chosen.uri);
  }

  /** A row's button that is for one memory only, such as Edit, leads to what can be done with them all. */
  async function actOnSelection(command: string, rows: InFolder<Memory>[]): Promise<void> {
    const menu = await menuOf(server, rows);
    const action = actionFor(command, menu);
    await (action ? actions.perform(action, menu.uri) : actions.offerSelection(menu));
  }

  const registered = new Map<string, vscode.Disposable>();
  function register(commands: Iterable<string>): void {
    for (const command of commands) {
      if (registered.has(command)) continue;
      const run = own[command] ?? ((given: Given) => act(command, given));
      // The buttons in the side view's title are passed the selection too.
      const isOnRows = command === "pmb.open" || !own[command];
      const handler = (given?: Given, selected?: Selected) =>
        guarded(() => {
          const rows = isOnRows && Array.isArray(selected) ? memoriesIn(selected) : [];
          return rows.length > 1 ? actOnSelection(command, rows) : run(given ?? {});
        });
      registered.set(command, vscode.commands.registerCommand(command, handler));
    }
  }

  register(titles.keys());
  const listener = server.onDidChange(() => register(server.commands));
  return { dispose: () => void vscode.Disposable.from(listener, ...registered.values()).dispose() };
}
