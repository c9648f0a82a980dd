import assert from "node:assert/strict";
import { test } from "node:test";
import { ceiling, outline } from "./plot";

test("a gap is not drawn as zero, nor bridged", () => {
  assert.equal(outline([0, 2, null, 1, null], 2).line, "M0.00 100.00h0L25.00 0.00M75.00 50.00h0");
  assert.deepEqual(outline([null, null], 1), { line: "", area: "" });
});

test("the axis ends on a round number", () => assert.deepEqual([[], [0, null], [57], [100], [810]].map(ceiling), [1, 1, 60, 100, 1000]));
