// Buttons and forms carry a command and its argument. The server answers with a message, and a way to undo it.
import { all, around, the } from "./dom.js";
import { redraw } from "./live.js";
import * as selection from "./selection.js";

/** @typedef {{ command: string, argument: Record<string, unknown>, label?: string }} Request */
/**
 * @typedef {object} Answer
 * @property {string} message
 * @property {Request | null} [undo]
 * @property {string} [go] the page to show the message on
 * @property {boolean} [is_question] nothing is done until the person agrees
 * @property {number} [status] of a failure
 * @property {number} [revision] the newer one that a failure's message shows
 */

const TOAST_MS = 15_000;
const CARRIED = "message"; // to the next page

/** @type {Answer["undo"]} */
let undo;
let hiding = 0;
let sending = false;

export function listen() {
  document.addEventListener("click", (event) => {
    const button = around(event.target, "button");
    if (!(button instanceof HTMLButtonElement)) return;
    if (button.dataset.opens) open(button);
    else if (button.dataset.command) void run(requestOf(button), button.form ?? undefined);
    else if (button.id === "undo" && undo) void run(undo);
  });
  document.addEventListener("submit", (event) => {
    if (!(event.target instanceof HTMLFormElement && event.target.dataset.command)) return;
    event.preventDefault();
    void run(requestOf(event.target), event.target);
  });
  document.addEventListener("input", (event) => around(event.target, "form")?.classList.add("dirty"));
  document.addEventListener("change", (event) => {
    const menu = event.target;
    if (menu instanceof HTMLSelectElement && "forms" in menu.dataset && menu.form)
      showRuleFields(menu.form, menu.value);
  });
  document.addEventListener("reset", (event) => {
    if (event.target instanceof HTMLFormElement) close(event.target);
  });
  const carried = sessionStorage.getItem(CARRIED);
  sessionStorage.removeItem(CARRIED);
  if (carried) toast({ message: carried });
}

/** @param {HTMLElement} button */
function open(button) {
  const [form] = all(
    `form[data-name="${CSS.escape(button.dataset.opens ?? "")}"]`,
    around(button, ".item, main"),
  );
  if (!form) return;
  form.hidden = false;
  const [field] = all("textarea, select, input, [type=reset]", form);
  field?.focus();
  if (field instanceof HTMLTextAreaElement) field.selectionStart = field.value.length;
}

/** @param {HTMLFormElement} form */
function close(form) {
  form.classList.remove("dirty");
  showError(form, "");
  if (!form.matches(".editor")) return;
  around(form, ".item, main")?.focus({ preventScroll: true });
  form.hidden = true;
  const [first] = all("[data-forms] > option", form); // to which a reset returns
  if (first instanceof HTMLOptionElement) showRuleFields(form, first.value);
}

/**
 * @param {HTMLFormElement} form
 * @param {string} chosen a value in the menu of a rule's forms
 */
function showRuleFields(form, chosen) {
  for (const fields of all("[data-form]", form))
    fields.toggleAttribute("disabled", fields.dataset.form !== chosen);
}

/**
 * The choice that has no fields removes the rule.
 * @param {HTMLElement} fields
 */
function ruleIn(fields) {
  const inputs = all("[data-rule]", fields).filter((each) => each instanceof HTMLInputElement);
  return inputs.length ? Object.fromEntries(inputs.map((each) => [each.dataset.rule, each.value])) : "";
}

/**
 * @param {HTMLElement} element
 * @returns {Request}
 */
function requestOf(element) {
  /** @type {Request["argument"]} */
  const argument = JSON.parse(element.dataset.argument ?? "{}");
  for (const fields of all("[data-form]:enabled", element)) argument.rule = ruleIn(fields);
  for (const field of all("[name]:not(:disabled)", element)) {
    const isText = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
    const isWanted = !element.matches(".editor") || (isText && field.value !== field.defaultValue);
    if (field instanceof HTMLInputElement && field.type === "checkbox") {
      if (field.checked !== field.defaultChecked) argument[field.name] = field.checked;
    } else if (isWanted && (isText || field instanceof HTMLSelectElement)) {
      const isList = "lines" in field.dataset;
      argument[field.name] = isList ? field.value.split("\n").filter((line) => line.trim()) : field.value;
    }
  }
  return { command: element.dataset.command ?? "", argument };
}

/**
 * @param {Request} request
 * @param {HTMLFormElement} [form]
 */
async function run(request, form) {
  if (sending) return; // a double click
  sending = true;
  try {
    let answer = await send(request);
    if (answer.is_question) {
      if (!confirm(answer.message)) return;
      answer = await send({ ...request, argument: { ...request.argument, agreed: true } });
    }
    if (answer.revision && form && request.command === "pmb.edit") {
      // The message shows the other change, so the next save may replace that one, and no later one.
      showError(form, `${answer.message} Save again to replace that.`);
      const argument = { ...JSON.parse(form.dataset.argument ?? "{}"), revision: answer.revision };
      form.dataset.argument = JSON.stringify(argument);
    } else if (answer.status && !answer.revision && form) {
      showError(form, answer.message);
    } else if (answer.go) {
      sessionStorage.setItem(CARRIED, answer.message);
      location.assign(answer.go);
    } else {
      if (form) close(form);
      if (answer.revision) answer.message += " Nothing was done.";
      const isSelection = "ids" in request.argument;
      if (isSelection && !answer.status) selection.clear();
      // After a refusal, the rows that have changed meanwhile are shown as they are now.
      if (!answer.status || answer.revision || (isSelection && answer.status === 400)) await redraw();
      toast(answer);
    }
  } finally {
    sending = false;
  }
}

/**
 * @param {Request} request
 * @returns {Promise<Answer>} with a status if it failed
 */
async function send(request) {
  try {
    const response = await fetch("act", { method: "POST", body: JSON.stringify(request) });
    return { ...(await response.json()), status: response.ok ? undefined : response.status };
  } catch {
    return { message: "The dashboard does not answer. Run `pmb-lsp dashboard` again.", status: 503 };
  }
}

/**
 * Below the field whose name begins the message, as in `commands[1] is empty`, or else below them all.
 * @param {HTMLFormElement} form
 * @param {string} message
 */
function showError(form, message) {
  const places = all(".error", form);
  const name = /^\w+/.exec(message)?.[0];
  const chosen = places.find((each) => name && each.dataset.about === name) ?? places.at(-1);
  for (const place of places) place.textContent = place === chosen ? message : "";
  chosen?.closest("details")?.setAttribute("open", "");
}

/** @param {Answer} answer */
function toast(answer) {
  undo = answer.undo;
  the("#toast span").textContent = answer.message;
  the("#toast").classList.toggle("failed", Boolean(answer.status));
  the("#undo").hidden = !undo;
  the("#undo").textContent = undo?.label ?? "";
  clearTimeout(hiding);
  if (answer.message) hiding = setTimeout(toast, TOAST_MS, { message: "" });
}
