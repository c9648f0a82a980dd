import assert from "node:assert/strict";
import { test } from "node:test";
import type { SetupPlan } from "../api/types";
import { editsOf, requestOf } from "./setup";

const servers = [
  { address: " db1 ", user: "cdc", password: " p " },
  { address: "db2", user: "" },
];

test("only the chosen destination is sent, and a further server shares the account", () => {
  const texts = { name: "shop ", bucket: "s3://a", iceberg: "glue", databases: "a, b_*,", sink_settings: "a = b=c\r\n\r\nd=" };
  assert.deepEqual(JSON.parse(JSON.stringify(requestOf({ servers, destination: "bucket", texts }))), {
    name: "shop",
    bucket: "s3://a",
    databases: ["a", "b_*"],
    sink_settings: { a: "b=c", d: "" },
    servers: ["db1", "db2"].map((address) => ({ address, user: "cdc", password: " p " })),
  });
  assert.throws(() => requestOf({ servers, destination: "dev", texts: { source_settings: "oops" } }), /"oops" as KEY=VALUE/);
});

test("secrets take the place of their placeholders, and of no others", () => {
  const sections = [[{ key: "password", value: "${env:A}" }], [{ key: "other", value: "${env:B}" }]];
  const plan = { connectors: [{ name: "shop", sections }], secrets: [{ placeholder: "${env:A}" }] } as SetupPlan;
  assert.deepEqual(
    editsOf(plan, () => "$&"),
    [{ name: "shop", config: { password: "$&", other: "${env:B}" } }],
  );
});
