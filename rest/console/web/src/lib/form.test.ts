import assert from "node:assert/strict";
import { test } from "node:test";
import type { Setting } from "../api/types";
import { entriesOf } from "./form";

const setting = (key: string, group: string, ...aliases: string[]): Setting => ({
  key,
  group,
  aliases,
  type: "STRING",
  help: "",
  required: false,
});

test("a problem is beside its setting, however the config spells that", () => {
  const settings = [
    setting("topic.prefix", "Topics", "database.server.name"),
    setting("port", "Server"),
    setting("topic.delimiter", "Topics"),
  ];
  const problems = ["topic.prefix", "port", "absent"].map((key) => ({ key, reason: `bad ${key}` }));
  const entries = entriesOf({ settings, problems }, { team: "a", " Port": "x", "database.server.name": "!" }, []);
  assert.deepEqual(
    entries.map((e) => [e.group, e.key, ...e.problems]),
    [
      ["Topics", "database.server.name", "bad topic.prefix"],
      ["Topics", "topic.delimiter"],
      ["Server", " Port", "bad port"],
      ["Other", "absent", "bad absent"],
      ["Other", "team"],
    ],
  );
});
