/** The side view: lessons by status. */

import * as vscode from "vscode";

import type { InFolder, Memory } from "../protocol";
import type { Server } from "../server/server";
import { headline, listed, messageOf } from "../text";
import { everyMemory, folderName, gather } from "./folders";
import { onChange } from "./refreshing";
import { shortcutOf } from "./shortcuts";
import { creditOf, kindOf, placeOf } from "./wording";

const TOOLTIP_LENGTH = 1000;
// Only a trial shows a cause, so no status is shown under its own name.
const GROUPS = {
  hurts: { label: "Hurts (trial)", icon: "error", colour: "list.errorForeground", isOpen: true },
  harmful: { label: "Fewer passes (observed)", icon: "eye", colour: "list.warningForeground", isOpen: true },
  stale: { label: "Stale", icon: "warning", colour: "list.warningForeground", isOpen: true },
  dead: { label: "Mostly ignored", icon: "thumbsdown", colour: "icon.foreground", isOpen: true },
  helps: { label: "Helps (trial)", icon: "pass", colour: "icon.foreground", isOpen: true },
  useful: { label: "Mostly followed", icon: "thumbsup", colour: "icon.foreground", isOpen: true },
  unverified: { label: "Too early to say", icon: "lightbulb", colour: "icon.foreground", isOpen: true },
  other: { label: "Other memories", icon: "note", colour: "icon.foreground", isOpen: false },
  forgotten: { label: "Forgotten", icon: "trash", colour: "disabledForeground", isOpen: false },
};

type GroupName = keyof typeof GROUPS;
type Leaf = { memory: InFolder<Memory> };
type Group = { name: GroupName; members: Memory[] };
type Node = Leaf | Group;

export function showLessonTree(server: Server): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<void>();
  const lists = new Map<string, Promise<InFolder<Memory>[]>>(); // since the groups were last read
  const view = vscode.window.createTreeView<Node>("pmb.lessons", {
    canSelectMany: true,
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (node) => ("members" in node ? groupItem(node) : leafItem(node)),
      getChildren: (node) =>
        node && "memory" in node ? [] : (node ? leaves(node) : groups()).catch(showFailure),
    },
  });

  /** VS Code asks only while the view is visible. */
  async function groups(): Promise<Node[]> {
    const memories = server.state === "running" ? await everyMemory(server) : [];
    view.message = undefined;
    lists.clear();
    return (Object.keys(GROUPS) as GroupName[])
      .map((name) => ({ name, members: memories.filter((memory) => groupOf(memory) === name) }))
      .filter(({ members }) => members.length);
  }

  /** Actions make a list five times dearer, so they are fetched only for the kinds in an open group. */
  async function leaves({ name, members }: Group): Promise<Node[]> {
    const kinds = [...new Set(members.map(({ kind }) => kind))];
    const found = await Promise.all(kinds.map((kind) => withActions(kind, name === "forgotten")));
    const byId = new Map(found.flat().map((memory) => [memory.id, { memory }]));
    return members.flatMap(({ id }) => byId.get(id) ?? []);
  }

  function withActions(kind: string, forgotten: boolean): Promise<InFolder<Memory>[]> {
    const key = `${kind} ${String(forgotten)}`;
    const list = lists.get(key) ?? gather<Memory>(server, "pmb.list", { kind, forgotten, actions: true });
    lists.set(key, list);
    return list;
  }

  function showFailure(error: unknown): Node[] {
    view.message = `The lessons cannot be read: ${headline(messageOf(error), 300)}`;
    return [];
  }

  const redraw = () => changed.fire();
  return [view, changed, onChange(server, redraw), vscode.workspace.onDidChangeWorkspaceFolders(redraw)];
}

function groupOf({ state, status, standing }: Memory): GroupName {
  if (state === "forgotten") return state;
  if (standing === "hurts (trial)") return "hurts";
  if (standing === "helps (trial)" && status !== "stale") return "helps";
  return status && status in GROUPS ? status : "other";
}

function groupItem({ name, members }: Group): vscode.TreeItem {
  const { label, isOpen } = GROUPS[name];
  const { Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
  return {
    id: name,
    label,
    description: String(members.length),
    collapsibleState: isOpen ? Expanded : Collapsed,
  };
}

function leafItem({ memory }: Leaf): vscode.TreeItem {
  const { id, uri } = memory;
  const { icon, colour } = GROUPS[groupOf(memory)];
  const folder = memory.scope === "project" && folderName(uri);
  const symbolOrFile = memory.anchor?.split(/::|\//).at(-1);
  const facts = [
    `From ${creditOf(memory)} · ${placeOf(memory)}`,
    memory.summary ?? kindOf(memory),
    memory.stale && `Stale: ${memory.stale}`,
  ];
  const isForgotten = memory.state === "forgotten";
  return {
    id,
    label: headline(memory.content),
    description: listed(memory.standing, folder, symbolOrFile, memory.branch && `on ${memory.branch}`),
    tooltip: [
      headline(memory.content, TOOLTIP_LENGTH),
      "",
      ...facts.flatMap((fact) => (fact ? headline(fact) : [])),
    ].join("\n"),
    iconPath: new vscode.ThemeIcon(memory.pinned ? "pinned" : icon, new vscode.ThemeColor(colour)),
    // package.json shows a button or a menu item only if its command is named here.
    contextValue: ["pmb.open", ...memory.actions.flatMap((action) => shortcutOf(action) ?? [])].join(" "),
    command: { title: "Open", command: isForgotten ? "pmb.show" : "pmb.locate", arguments: [{ id, uri }] },
  };
}
