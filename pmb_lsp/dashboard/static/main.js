import { listen } from "./actions.js";
import { all, the } from "./dom.js";
import { press } from "./keys.js";
import { follow } from "./live.js";
import * as selection from "./selection.js";

const YEAR_SECONDS = 365 * 24 * 3600;

/** The server reads the cookie, so that no page flashes in the other theme. */
function switchTheme() {
  const root = document.documentElement.dataset;
  const now = root.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = now === "dark" ? "light" : "dark";
  document.cookie = `pmb-theme=${root.theme}; path=/; max-age=${YEAR_SECONDS}; samesite=strict`;
}

/**
 * On the Map, bring out an entity's links and neighbours.
 * @param {Event} event
 */
function lightUp({ target }) {
  const entity = target instanceof Element && target.closest("[data-entity]")?.getAttribute("data-entity");
  const names = new Set([entity]);
  for (const line of document.querySelectorAll("[data-joins]")) {
    /** @type {string[]} */
    const ends = JSON.parse(line.getAttribute("data-joins") ?? "[]");
    const isLit = ends.some((end) => end === entity);
    line.classList.toggle("lit", isLit);
    if (isLit) for (const end of ends) names.add(end);
  }
  for (const node of document.querySelectorAll("[data-entity]")) {
    node.classList.toggle("lit", names.has(node.getAttribute("data-entity")));
  }
}

the("#theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", press);
document.addEventListener("pointerover", lightUp);
document.addEventListener("focusin", lightUp);
if (location.pathname.endsWith("/recall") && !location.search) all("#search")[0]?.focus();
listen();
selection.listen();
void follow();
