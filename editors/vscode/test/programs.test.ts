import assert from "node:assert/strict";
import * as path from "node:path";
import { test } from "node:test";

import { onPath } from "../src/server/programs";

void test("a relative entry of PATH is never searched", async () => {
  const folder = path.dirname(process.execPath);

  assert.equal(await onPath("node", folder), process.execPath);
  assert.equal(await onPath("node", path.relative(".", folder)), undefined);
});
