import assert from "node:assert/strict";
import { test } from "node:test";

import { headline, joinEntries, splitEntries } from "../src/text";
import { toldPage } from "../src/ui/toldPage";

void test("a headline has no link, icon, line break or change of direction", () => {
  assert.equal(headline("[a](command:b)\r\n$(bug) \u202ec"), "[a]\u200b(command:b) $\u200b(bug) c");
});

void test("a long headline is cut between characters", () => {
  assert.equal(headline("💸".repeat(9), 4), "💸💸💸…");
  assert.equal(headline("💸".repeat(4), 4), "💸💸💸💸");
});

void test("a list comes back whole from a box of one line", () => {
  const entries = ["git commit", "find . -exec rm {} \\;", "; a;; b"];

  assert.deepEqual(splitEntries(joinEntries(entries)), entries);
  assert.deepEqual(splitEntries(" a ;b; ; "), ["a", "b"]);
});

void test("a long turn shows its first lessons, and keeps the rest closed", () => {
  const lesson = { why: null, state: "live" as const, follow: null, standing: null };
  const lessons = Array.from("abcdefghij", (id) => ({ ...lesson, id, content: id }));
  const page = toldPage([{ id: 1, at: 0, recipient: "", occasion: "", text: "", lessons }], new Map());

  const parts = page.split("<details><summary>7 more memories");
  assert.deepEqual(
    parts.map((part) => part.split("<li ").length - 1),
    [3, 7],
  );
});

void test("no field of a turn becomes markup", () => {
  const text = `"'><img src=x>`;
  const lessons = [
    { id: text, content: text, why: text, state: "live" as const, follow: null, standing: null },
  ];
  const turn = { id: 1, at: 0, recipient: text, occasion: text, folder: text, uri: text, text, lessons };
  const actions = [{ label: text, command: "pmb.forget", argument: { id: text }, confirm: text }];
  const page = toldPage([turn], new Map([[text, actions]]));

  assert.ok(!page.includes("<img"));
  assert.equal(page.split("&#60;img src=x&#62;").length - 1, 7);
});
