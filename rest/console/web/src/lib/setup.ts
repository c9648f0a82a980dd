// From the guided form to a request for a plan, and from the plan to connectors.
import type { Edit, SetupPlan, SetupRequest, SetupSecret, SetupServer } from "../api/types";

export type Destination = "dev" | "bucket" | "iceberg";

export type FieldName = Exclude<keyof SetupRequest, "servers">;

export interface Answers {
  servers: SetupServer[];
  destination: Destination;
  /** As typed. Those of another destination are kept, and not sent. */
  texts: Partial<Record<FieldName, string>>;
}

export const destinationFields: Record<Destination, FieldName[]> = {
  dev: [],
  bucket: ["bucket", "catalog", "endpoint", "region"],
  iceberg: ["iceberg", "warehouse", "login", "endpoint", "region"],
};

export const furtherFields: FieldName[] = [
  "exclude",
  "merge",
  "separate",
  "namespace",
  "time_zone",
  "tls_mode",
  "tls_authority",
  "source_settings",
  "sink_settings",
];

/** A further server without a user has the first one's account. */
export const serversOf = ({ servers }: Answers): SetupServer[] =>
  servers.map((server) => {
    const { user, password } = server.user.trim() ? server : { ...servers[0]!, password: server.password || servers[0]!.password };
    return { address: server.address.trim(), user: user.trim(), password, name: server.name?.trim() || undefined };
  });

function parse(field: FieldName, text: string) {
  if (["databases", "exclude", "merge", "separate"].includes(field)) return text.split(",").flatMap((item) => item.trim() || []);
  if (!field.endsWith("_settings")) return text;
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const at = line.indexOf("=");
      if (at < 0) throw new Error(`Write the setting "${line.trim()}" as KEY=VALUE.`);
      return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
    }),
  );
}

export function requestOf(answers: Answers): SetupRequest {
  const fields: FieldName[] = ["name", "databases", ...destinationFields[answers.destination], ...furtherFields];
  const given = fields.flatMap((field) => {
    const text = answers.texts[field]?.trim();
    return text ? [[field, parse(field, text)]] : [];
  });
  return { name: "", ...Object.fromEntries(given), servers: serversOf(answers) };
}

/** The connectors to create, with the secrets in place of their placeholders. */
export function editsOf(plan: SetupPlan, secretOf: (secret: SetupSecret) => string): Edit[] {
  const secrets = new Map(plan.secrets.map((secret) => [secret.placeholder, secretOf(secret)]));
  return plan.connectors.map(({ name, sections }) => ({
    name,
    config: Object.fromEntries(sections.flat().map(({ key, value }) => [key, secrets.get(value) ?? value])),
  }));
}
