import assert from "node:assert/strict";
import { test } from "node:test";

import { headline } from "../src/text";
import { toldPage } from "../src/ui/toldPage";

void test("a headline has no link, icon, line break or change of direction", () => {
  assert.equal(headline("[a](command:b)\r\n$(bug) \u202ec"), "[a]\u200b(command:b) $\u200b(bug) c");
});

void test("a long headline is cut between characters", () => {
  assert.equal(headline("💸".repeat(9), 4), "💸💸💸…");
  assert.equal(headline("💸".repeat(4), 4), "💸💸💸💸");
});

void test("no field of a turn becomes markup", () => {
  const text = `"'><img src=x>`;
  const lessons = [
    { id: text, content: text, why: text, state: "live" as const, follow: null, standing: null },
  ];
  const turn = { id: 1, at: 0, agent: text, channel: text, folder: text, uri: text, text, lessons };
  const actions = [{ label: text, command: "pmb.forget", argument: { id: text }, confirm: text }];
  const page = toldPage([turn], new Map([[text, actions]]));

  assert.ok(!page.includes("<img"));
  assert.equal(page.split("&#60;img src=x&#62;").length - 1, 7);
});
