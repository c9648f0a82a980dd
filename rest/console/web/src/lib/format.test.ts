import assert from "node:assert/strict";
import { test } from "node:test";
import { clock, duration, figure, matches } from "./format";

test("durations", () => {
  assert.deepEqual([0, 0.01, 1.26, 9.97, 59.6, 125, 1800, 3660, 90_000].map(duration), [
    "0 s",
    "< 0.1 s",
    "1.3 s",
    "10 s",
    "1 min",
    "2 min 5 s",
    "30 min",
    "1 h 1 min",
    "1 d 1 h",
  ]);
});

test("figures", () => assert.deepEqual([0, 0.004, 3.14, 1234.5, 56_789].map(figure), ["0", "0.004", "3.1", "1,235", "56.8K"]));

test("a time of another day has its date", () => {
  const time = new Date(2030, 0, 2, 3, 4, 5);
  assert.equal(clock(time.getTime(), time), "03:04:05");
  assert.equal(clock(time.getTime(), new Date(2030, 0, 3)), "2 Jan 2030, 03:04:05");
});

test("a search needs every word, in any case", () => {
  assert.ok(matches(" Shop  s3", "shop-lake", undefined, "S3://bucket"));
  assert.ok(!matches("shop mysql", "shop-lake"));
});
