// Keeps the page current: the server draws it again, and it replaces the old one in place.
import { all, around, the } from "./dom.js";
import * as selection from "./selection.js";

const PAUSE_MS = 400;
const RETRY_MS = 2000;
const OUTDATED_MS = 60_000; // "5 minutes ago" ages, and settings can change unannounced
const TICK_MS = 3000; // for a page of measurements
const IN_USE = "main .editor:not([hidden]), main form.dirty";

let drawnAt = Date.now();
let newest = 0;

export async function follow() {
  for (;;) {
    let pause = PAUSE_MS;
    try {
      showLink(document.hidden || (await poll()) ? "Live" : "Paused");
    } catch (error) {
      showLink("Not connected", `${String(error)}. If \`pmb-lsp dashboard\` has stopped, start it again.`);
      pause = RETRY_MS;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Whether the page is current. */
async function poll() {
  const response = await fetch(`changes?since=${the("main").dataset.change ?? ""}`);
  if (!response.ok) throw new Error(await response.text());
  const { change, ticks } = the("main").dataset;
  const isOld = Date.now() - drawnAt > (ticks === undefined ? OUTDATED_MS : TICK_MS);
  const count = await response.text();
  if (count === change && !isOld) return true;
  if (isBusy()) return count === change;
  await redraw(isBusy);
  the("main").dataset.change ??= count; // an error's page has none
  return true;
}

/** What someone is typing, choosing, pressing or selecting must not be drawn over. */
function isBusy() {
  return (
    all(`${IN_USE}, main :active, main select:focus, .tick:checked`).length > 0 ||
    getSelection()?.type === "Range"
  );
}

/** @param {() => boolean} isUnwelcome */
export async function redraw(isUnwelcome = () => false) {
  const mine = ++newest;
  const html = await (await fetch(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  if (!fresh || mine !== newest || isUnwelcome()) return;
  const restoreFocus = noteFocus();
  selection.carryOver(fresh);
  for (const details of all("details[open][id]")) twin(details, fresh)?.setAttribute("open", "");
  for (const form of all(IN_USE)) {
    const holder = around(form, ".item, .setting");
    if (holder) twin(holder, fresh)?.replaceWith(holder);
    else fresh.querySelector(form.matches(".search") ? ".search" : ":scope > .editor")?.replaceWith(form);
  }
  the("main").replaceWith(fresh);
  restoreFocus();
  selection.draw();
  drawnAt = Date.now();
}

/**
 * @param {Element} old
 * @param {ParentNode} page
 */
function twin(old, page) {
  return page.querySelector(`#${CSS.escape(old.id)}`);
}

/** Focus returns to the same control, or if its memory has gone, to the one that took its place. */
function noteFocus() {
  const focused = document.activeElement;
  const holder = focused?.closest("main [id], main");
  if (!focused || !holder) return () => undefined;
  /** @param {Element} within */
  const controls = (within) => [
    within,
    ...within.querySelectorAll("a, button, input, select, textarea, summary"),
  ];
  const place = controls(holder).indexOf(focused);
  const row = all(".item").findIndex((item) => item === holder);
  return () => {
    const [again, rows] = [twin(holder, document), all(".item")];
    const target = again ? controls(again)[place] : rows[Math.min(row, rows.length - 1)];
    const shown = target?.checkVisibility() ? target : (again ?? the("main"));
    if (shown instanceof HTMLElement || shown instanceof SVGElement) shown.focus({ preventScroll: true });
  };
}

/** @param {string} state */
function showLink(state, trouble = "") {
  const link = the("#link");
  if (link.textContent !== state) link.textContent = state;
  link.title = trouble;
  link.classList.toggle("lost", trouble !== "");
}
