import assert from "node:assert/strict";
import { test } from "node:test";

import { Excerpt, EXCERPT_LENGTH } from "../src/runs/excerpt";

function excerptOf(...chunks: string[]): string {
  const excerpt = new Excerpt();
  for (const chunk of chunks) excerpt.add(chunk);
  return excerpt.text();
}

void test("more output than a string can hold leaves a bounded excerpt with its last line", () => {
  const excerpt = new Excerpt();
  const chunk = `${"x".repeat(98)}\r\n`.repeat(1000);
  for (let megabytes = 0; megabytes < 600; megabytes += 0.1) excerpt.add(chunk);
  excerpt.add("1 failed in 9.00s\r\n");

  assert.equal(excerpt.text().length, EXCERPT_LENGTH);
  assert.ok(excerpt.text().endsWith("x\n1 failed in 9.00s\n"));
});

void test("escape sequences are dropped, even when split between chunks", () => {
  assert.equal(excerptOf("\x1b]633;C\x07\x1b[3", "1m1 failed\x1b(B\x1b[0m\r", "\n"), "1 failed\n");
});

void test("the cut leaves no half of a character", () => {
  assert.equal(excerptOf("💸".repeat(EXCERPT_LENGTH), "!"), `${"💸".repeat(EXCERPT_LENGTH / 2 - 1)}!`);
});
