import assert from "node:assert/strict";
import { test } from "node:test";

import { actionFor } from "../src/ui/shortcuts";

const actions = [
  { label: "Write the new anchor", command: "pmb.edit", argument: { anchor: "a.py" } },
  { label: "Add a rule", command: "pmb.edit", argument: {}, asks: "rule" },
  { label: "Edit", command: "pmb.edit", argument: {}, asks: "text" },
  { label: "Unpin", command: "pmb.pin", argument: { pinned: false } },
];

void test("a shortcut never runs another action that shares its command", () => {
  const labels = ["pmb.edit", "pmb.pin", "pmb.unpin"].map((name) => actionFor(name, { actions })?.label);

  assert.deepEqual(labels, ["Edit", undefined, "Unpin"]);
});
