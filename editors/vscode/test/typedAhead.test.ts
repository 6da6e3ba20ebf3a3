import assert from "node:assert/strict";
import { test } from "node:test";

import { mayHoldTypedAhead } from "../src/runs/typedAhead";

void test("a line after a whole command may have been typed ahead", () => {
  for (const command of ["ls\npytest", "serve &\npytest", "ls \\\n-l\npytest"]) {
    assert.equal(mayHoldTypedAhead(command), true, command);
  }
});

void test("a line that the shell asked for was not typed ahead", () => {
  for (const command of ["tsc", "tsc\n", "tsc \\\n--noEmit", "cd web &&\ntsc", "tsc |\ntail"]) {
    assert.equal(mayHoldTypedAhead(command), false, command);
  }
});
