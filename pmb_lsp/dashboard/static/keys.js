// A key presses the control that carries it in `data-key`: the focused memory's, else the page's.
// A selection's keys come before both.
import { all, around, the } from "./dom.js";
import * as selection from "./selection.js";

/** @param {KeyboardEvent} event */
export function press(event) {
  const form = around(event.target, "form");
  const withModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.isComposing) return;
  if (form instanceof HTMLFormElement) {
    if (event.key === "Enter" && withModifier) form.requestSubmit();
    else if (event.key === "Escape") cancel(form);
    else return;
  } else if (withModifier || !shortcut(event)) return;
  event.preventDefault();
}

/** @param {HTMLFormElement} form */
function cancel(form) {
  form.reset();
  if (!form.hidden) the("main").focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event */
function shortcut({ key, target, repeat }) {
  const item = around(target, ".item");
  if (key === "j" || key === "k") {
    const items = all(".item");
    items[item ? items.indexOf(item) + (key === "j" ? 1 : -1) : 0]?.focus();
    return true;
  }
  if (key === "/") {
    const [box] = all("#search");
    if (box) box.focus();
    else location.assign("recall");
    return true;
  }
  if (repeat || (key === "Enter" && target !== item)) return false;
  if (selection.press(key)) return true;
  const own = all("[data-key]", item ?? all(".whole")[0] ?? null);
  const shared = all("[data-key]:not(.item *, .line *, [hidden])");
  const control = [...own, ...shared].find((each) => each.dataset.key === key);
  control?.click();
  return control !== undefined;
}
