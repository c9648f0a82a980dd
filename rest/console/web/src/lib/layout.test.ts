import assert from "node:assert/strict";
import { test } from "node:test";
import type { Health, Overview, Summary } from "../api/types";
import { type Filter, layOut } from "./layout";

const connector = (name: string, health: Health) => ({ name, health, problems: [] }) as unknown as Summary;
const overview = {
  pipelines: [
    { name: "lake", sources: [connector("west", "warning"), connector("east", "ok")], sinks: [connector("lake", "failed")] },
    { name: "audit", sources: [], sinks: [connector("audit", "paused")] },
    { name: "logs", sources: [connector("logs", "ok")], sinks: [] },
  ],
} as Overview;
const names = (search: string, filter: Filter) => layOut(overview, search, filter).map((p) => p.rows.map((row) => row.name));

test("a failed sink comes before its sources, and single connectors share a card", () =>
  assert.deepEqual(names("", ""), [
    ["lake", "west", "east"],
    ["audit", "logs"],
  ]));

test("a search and a filter both apply, and a pipeline's name finds all of it", () => {
  assert.deepEqual(names("LAKE", "trouble"), [["lake", "west"]]);
  assert.deepEqual(names("", "idle"), [["audit"]]);
  assert.deepEqual(names("east", "idle"), []);
});
