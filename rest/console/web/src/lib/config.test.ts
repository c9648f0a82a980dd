import assert from "node:assert/strict";
import { test } from "node:test";
import { changedKeys, fromJSON, rebase, valueOf } from "./config";

test("both shapes of JSON are read, as people save them", () => {
  const want = { name: "a", "tasks.max": "2", on: "true" };
  assert.deepEqual(fromJSON('\uFEFF{"name": "a",\r\n"tasks.max": 2, "on": true}'), want);
  assert.deepEqual(fromJSON('{"name": "a", "config": {"tasks.max": "2", "on": true}, "tasks": [], "type": "sink"}'), want);
});

test("what cannot be a config is refused by name", () => {
  assert.throws(() => fromJSON("[]"), /object of settings/);
  assert.throws(() => fromJSON('{"topics": ["a"]}'), /"topics"/);
  assert.throws(() => fromJSON('{"topics": null}'), /"topics"/);
  assert.throws(() => fromJSON('{"config": {}, "initial_state": "PAUSED"}'), /"initial_state"/);
});

test("a rebase keeps their changes and mine", () => {
  const base = { password: "old", size: "1", dir: "a", both: "0" };
  const mine = { password: "old", size: "2", added: "", both: "mine" };
  const theirs = { password: "new", size: "1", dir: "a", team: "x", both: "theirs" };
  assert.deepEqual(rebase(base, mine, theirs), { password: "new", size: "2", added: "", team: "x", both: "mine" });
  assert.deepEqual(changedKeys(base, theirs), ["password", "both", "team"]);
});

test("an object's own members are no settings", () => assert.equal(valueOf({}, "constructor"), undefined));
