/** Asking for a lesson's rule: one of the server's forms, and then its fields. */

import * as vscode from "vscode";

import type { RuleChoice, RuleField } from "../protocol";
import { headline, listed, messageOf } from "../text";
import type { Reviser } from "./changes";

const REASON_LENGTH = 1000;

export async function askForRule(title: string, choices: RuleChoice[], save: Reviser): Promise<void> {
  const options = { title, placeHolder: "What should an agent do, or never do?", ignoreFocusOut: true };
  const chosen = await vscode.window.showQuickPick(choices.map(itemOf), options);
  if (!chosen) return;
  if (chosen.fields.length) await fillIn(title, chosen.fields, save);
  else await save({ rule: "" });
}

function itemOf({ label, example, current, fields }: RuleChoice) {
  const present = listed(...fields.map(({ value }) => value));
  return { label, description: current ? `now: ${present}` : example && `“${example}”`, fields };
}

/** After a refusal the fields come again with the reason, and with what was typed. */
async function fillIn(title: string, fields: RuleField[], save: Reviser, refusal = ""): Promise<void> {
  const typed: RuleField[] = [];
  for (const field of fields) {
    const question = `${field.label}, such as ${field.example}${field.optional ? ". It may be empty" : ""}`;
    const value = await vscode.window.showInputBox({
      title: fields.length > 1 ? `${title} (${typed.length + 1}/${fields.length})` : title,
      prompt: refusal + question,
      value: field.value,
      valueSelection: refusal ? [field.value.length, field.value.length] : undefined,
      ignoreFocusOut: true,
    });
    if (value === undefined) return;
    typed.push({ ...field, value });
  }
  try {
    await save({ rule: Object.fromEntries(typed.map(({ key, value }) => [key, value])) });
  } catch (error) {
    const reason = headline(messageOf(error), REASON_LENGTH).replace(/\.$/, "");
    await fillIn(title, typed, save, `Not saved: ${reason}. `);
  }
}
