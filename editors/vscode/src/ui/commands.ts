/** The commands, as the palette, a lens, a hover, a code action or the side view calls them. */

import * as vscode from "vscode";

import type { Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { Actions } from "./actions";
import { guarded } from "./feedback";
import { chooseFolder } from "./folders";
import type { Pages } from "./pages";
import { pickAmong, pickMemory } from "./pickers";
import { review } from "./review";
import { search } from "./search";
import type { Told } from "./told";
import { choosePlace, placeOfCursor, remember } from "./writing";

/** The palette passes nothing, and a menu passes whatever it was opened on. */
interface Given extends Partial<Target> {
  ids?: string[];
  line?: number;
  pinned?: boolean;
  on?: boolean;
}

const anyMemory = () => true;
const isLesson = (memory: Memory) => memory.status;

/** Each with the verb for its picker, and the memories that it suits. */
const ON_A_MEMORY: Record<string, [string, (memory: Memory) => unknown]> = {
  open: ["open", anyMemory],
  show: ["show", anyMemory],
  locate: ["go to", (memory) => memory.anchor],
  edit: ["edit", anyMemory],
  forget: ["forget", anyMemory],
  restore: ["restore", anyMemory],
  pin: ["pin", (memory) => !memory.pinned],
  unpin: ["unpin", (memory) => memory.pinned],
  markFollowed: ["mark followed", isLesson],
  markIgnored: ["mark ignored", isLesson],
  confirm: ["confirm", (memory) => memory.stale],
  origin: ["trace", (memory) => memory.session],
  reanchor: ["re-anchor", anyMemory],
  allow: ["allow", isLesson],
  trial: ["try", isLesson],
};

export function registerCommands(server: Server, pages: Pages, told: Told): vscode.Disposable[] {
  const actions = new Actions(server, pages);
  const commands: Record<string, (given: Given) => unknown> = {
    remember: async ({ uri, line }) =>
      remember(server, line === undefined ? (placeOfCursor() ?? (await choosePlace())) : { uri, line }),
    rememberWidely: async () => remember(server, await choosePlace()),
    recall: () => search(server, actions),
    review: () => review(server, actions),
    told: () => told.open(),
    async impact() {
      const folder = await chooseFolder();
      if (folder)
        await pages.show("Impact", (await server.execute<{ text: string }>("pmb.report", folder)).text);
    },
    restart: () => server.restart(),
    showLog: () => server.log.show(),
  };

  for (const [name, [verb, suits]] of Object.entries(ON_A_MEMORY)) {
    commands[name] = async ({ id, ids, uri, revision, line, pinned, on }) => {
      const target = id
        ? { id, uri, revision }
        : await (ids ? pickAmong(server, ids, uri) : pickMemory(server, verb, suits, name === "restore"));
      const action =
        name === "unpin"
          ? { command: "pmb.pin", argument: { pinned: false } }
          : { command: `pmb.${name}`, argument: { line, pinned, on } };
      if (target) await actions.perform(action, target);
    };
  }

  return Object.entries(commands).map(([name, command]) =>
    vscode.commands.registerCommand(`pmb.${name}`, (given?: Given) => guarded(() => command(given ?? {}))),
  );
}
