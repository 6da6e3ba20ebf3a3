// Ticked rows. Each checkbox carries its row's actions, and the server makes the selection's buttons of those.
import { all, around } from "./dom.js";

/** @typedef {{ label: string, command: string, argument: object }} Action */
/** @typedef {{ summary: string, actions: Action[], message?: undefined } | { message: string }} Menu */

/** @type {Partial<Record<string, string>>} */
const COMMANDS = { f: "pmb.forget", p: "pmb.pin" }; // by key

let newest = 0;
let drawing = Promise.resolve();
/** @type {HTMLInputElement | undefined} */
let lastClicked;

export function listen() {
  document.addEventListener("click", ({ target, shiftKey }) => {
    if (!(target instanceof HTMLInputElement && target.matches(".tick, #all"))) return;
    const rows = boxes();
    const ends = [target, shiftKey ? (lastClicked ?? target) : target].map((each) => rows.indexOf(each));
    const range = rows.slice(Math.min(...ends), Math.max(...ends) + 1);
    for (const box of target.id === "all" ? rows : ends.includes(-1) ? [] : range)
      box.checked = target.checked;
    lastClicked = target;
    draw();
  });
  addEventListener("pageshow", draw); // going back in the browser brings ticks back
}

/** @param {ParentNode} page */
function boxes(page = document) {
  return all(".tick", page).filter((each) => each instanceof HTMLInputElement);
}

export function ticked() {
  return boxes().filter((box) => box.checked);
}

export function clear() {
  for (const box of ticked()) box.checked = false;
  draw();
}

/**
 * A row that has changed is no longer the one that was chosen.
 * @param {ParentNode} fresh
 */
export function carryOver(fresh) {
  const chosen = new Set(ticked().map((box) => box.dataset.actions));
  for (const box of boxes(fresh)) box.checked = chosen.has(box.dataset.actions);
}

/**
 * Whether the key is the selection's. It may come before the buttons have.
 * @param {string} key
 */
export function press(key) {
  const command = COMMANDS[key];
  if (!ticked().length || !(command || key === "s" || key === "Escape")) return false;
  if (key === "Escape") clear();
  else {
    void drawing.then(() => {
      const buttons = all("#selection button");
      if (command) buttons.find((each) => each.dataset.command === command)?.click();
      else buttons[0]?.focus();
    });
  }
  return true;
}

export function draw() {
  const [box, summary, place] = all("#all, #selection output, #selection .actions");
  const chosen = ticked();
  if (!(box instanceof HTMLInputElement && summary && place)) return;
  box.checked = chosen.length > 0 && chosen.length === boxes().length;
  box.indeterminate = chosen.length > 0 && !box.checked;
  if (around(document.activeElement, "#selection .actions")) box.focus({ preventScroll: true });
  place.replaceChildren(); // at once, as they are for other rows
  const mine = ++newest;
  drawing = menuOf(chosen).then((menu) => {
    if (mine !== newest) return;
    summary.textContent = menu.message ?? menu.summary;
    if (menu.message === undefined) place.append(...menu.actions.map(buttonFor));
  });
}

/**
 * @param {HTMLInputElement[]} chosen
 * @returns {Promise<Menu>}
 */
async function menuOf(chosen) {
  if (!chosen.length) return { summary: "", actions: [] };
  const rows = chosen.map((box) => ({ actions: JSON.parse(box.dataset.actions ?? "[]") }));
  try {
    const body = JSON.stringify({ command: "pmb.selection", argument: { rows } });
    return await (await fetch("act", { method: "POST", body })).json();
  } catch {
    return { message: "The dashboard does not answer." };
  }
}

/** @param {Action} action */
function buttonFor({ label, command, argument }) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: label });
  Object.assign(button.dataset, { command, argument: JSON.stringify(argument) });
  return button;
}
