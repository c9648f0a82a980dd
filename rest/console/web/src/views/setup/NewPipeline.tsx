import { useEffect, useRef } from "preact/hooks";
import { usePoll } from "../../api/poll";
import { type DevServers, SetupClusterPath, type SetupServer } from "../../api/types";
import { type Answers, type Destination, destinationFields, type FieldName, furtherFields } from "../../lib/setup";
import { Button } from "../../ui/Button";
import { Card, Note, Pending, useTitle } from "../../ui/parts";
import { Review } from "./Review";
import { answers, busy, clear, failure, makePlan, planned, setText } from "./state";

/** Each field's label, example and help. */
const wording: Record<FieldName, [string, string, string]> = {
  name: ["Name of the pipeline", "shop", "It begins the names of its connectors and topics."],
  databases: ["Databases", "all that the account can read", "Separate them with commas. A * stands for any text."],
  bucket: ["Bucket", "s3://BUCKET/DIRECTORY", "Or oss://BUCKET/DIRECTORY."],
  catalog: ["Catalog", "none", "thrift://HOST:PORT for a Hive metastore, or glue."],
  iceberg: ["Iceberg catalog", "https://catalog.example.com", "A REST catalog's URL, thrift://HOST:PORT, or glue."],
  warehouse: ["Warehouse", "s3://BUCKET/lake", "A location, or a name that the REST catalog knows."],
  login: ["Login to a REST catalog", "none", "none, token, oauth2 or sigv4."],
  endpoint: ["Endpoint of the store", "Amazon S3", "The address of OSS, or the URL of another store."],
  region: ["Region", "", "The region of the store, and of Glue."],
  exclude: ["Tables to leave out", "", "As DATABASE.TABLE, separated by commas."],
  merge: ["Merge as shards", "", "Overrules the plan. Its findings suggest the values."],
  separate: ["Keep apart", "", "Overrules the plan. Its findings suggest the values."],
  namespace: ["Database in the catalog", "the pipeline's name", "Where the warehouse's tables appear."],
  time_zone: ["Time zone", "that of the servers", "For a bucket's directories and views."],
  tls_mode: ["TLS to MySQL", "", "A value of database.ssl.mode, such as verify_identity."],
  tls_authority: ["Trusted certificates", "", "The path of a file on the workers."],
  source_settings: ["Further settings of the sources", "", "One KEY=VALUE on each line."],
  sink_settings: ["Further settings of the sink", "", "One KEY=VALUE on each line."],
};

const destinations: [Destination, string, string][] = [
  ["dev", "The built-in catalog", "Iceberg tables inside millrace dev"],
  ["iceberg", "Iceberg tables", "A mirror of each table, in your catalog"],
  ["bucket", "Files in a bucket", "Every change, and the latest rows"],
];

/** `taken` has the names of the connectors that exist. */
export function NewPipeline({ taken }: { taken: string[] }) {
  useTitle("New pipeline");
  const outcome = useRef<HTMLDivElement>(null);
  // The form is taller than most windows, and Enter asks for the plan from anywhere in it.
  useEffect(() => void (planned.value && outcome.current?.scrollIntoView()), [planned.value]);
  useEffect(() => void (failure.value && outcome.current?.lastElementChild?.scrollIntoView({ block: "end" })), [failure.value]);
  const cluster = usePoll(SetupClusterPath, {}, Infinity);
  if (!cluster.data) return <Pending polled={cluster} />;
  const { dev } = cluster.data;
  const given: Answers = answers.value ?? { servers: [{ address: "", user: "" }], destination: dev ? "dev" : "iceberg", texts: {} };
  const fields = (names: FieldName[]) => names.map((name) => <Field key={name} name={name} given={given} dev={dev} />);
  const needsFurther = furtherFields.some((name) => given.texts[name] || faultsOf(name).length > 0);

  return (
    <div class="stack narrow" id="setup">
      <div class="heading">
        <div>
          <h1>New pipeline</h1>
          <p>Millrace looks at your servers, and shows its plan before it creates anything.</p>
        </div>
        <Button name="clear" class="small" disabled={!answers.value || !!busy.value} onClick={clear}>
          Clear the form
        </Button>
      </div>
      <fieldset
        class="stack steps"
        disabled={busy.value === "creating"}
        onKeyDown={(event) => event.key === "Enter" && !event.isComposing && event.target instanceof HTMLInputElement && makePlan(given)}
      >
        <Card title="Read from MySQL">
          <div class="body stack">
            <div class="fields">{fields(["name", "databases"])}</div>
            <Servers given={given} />
          </div>
        </Card>
        <Card title="Write to">
          <div class="body stack">
            <div class="options" role="radiogroup" aria-label="Destination">
              {destinations.slice(dev ? 0 : 1).map(([destination, label, help]) => (
                <label key={destination}>
                  <input
                    type="radio"
                    name="destination"
                    value={destination}
                    checked={destination === given.destination}
                    onChange={() => (answers.value = { ...given, destination })}
                  />
                  <b>{label}</b>
                  <small>{help}</small>
                </label>
              ))}
            </div>
            {given.destination !== "dev" && <div class="fields">{fields(destinationFields[given.destination])}</div>}
            <details ref={(details) => void (details && needsFurther && (details.open = true))}>
              <summary>More options</summary>
              <div class="fields">{fields(furtherFields)}</div>
            </details>
          </div>
        </Card>
        <Card title="Check the plan">
          <div class="body stack" ref={outcome}>
            <div class="buttons">
              <Button
                name="plan"
                class={planned.value?.from === given ? "" : "primary"}
                busy={busy.value === "planning"}
                onClick={() => makePlan(given)}
              >
                {planned.value ? "Look again" : "Look at the servers"}
              </Button>
              <span class="quiet">
                {planned.value && planned.value.from !== given ? "Your answers have changed since this plan." : "This changes nothing."}
              </span>
            </div>
            {planned.value ? (
              <Review {...planned.value} given={given} taken={taken} />
            ) : (
              failure.value && <Note health="failed">{failure.value}</Note>
            )}
          </div>
        </Card>
      </fieldset>
    </div>
  );
}

const faultsOf = (field: string) =>
  planned.value?.plan.findings.filter((f) => f.field === field && (f.severity === "missing" || f.severity === "problem")) ?? [];

function Field({ name, given, dev }: { name: FieldName; given: Answers; dev?: DevServers }) {
  const [label, example, help] = wording[name];
  const faults = faultsOf(name);
  const shared = {
    name,
    value: given.texts[name] ?? "",
    placeholder: name === "bucket" && dev?.buckets[0] ? `s3://${dev.buckets[0]}` : example,
    spellcheck: false,
    "aria-invalid": faults.length > 0,
    onInput: (event: { currentTarget: { value: string } }) => setText(given, name, event.currentTarget.value),
  };
  return (
    <label class="field">
      <span>{label}</span>
      {name.endsWith("_settings") ? <textarea {...shared} rows={2} /> : <input {...shared} autocapitalize="off" />}
      <small class={faults.length > 0 ? "wrong" : ""}>{faults.map((fault) => fault.text).join("\n") || help}</small>
    </label>
  );
}

function Servers({ given }: { given: Answers }) {
  const setServers = (servers: SetupServer[]) => (answers.value = { ...given, servers });
  return (
    <>
      {given.servers.map((server, i) => {
        const input = (field: "address" | "user" | "password" | "name", label: string, placeholder: string) => (
          <label class="field">
            <span>{label}</span>
            <input
              name={`${field}-${i}`}
              {...(field === "password" ? { type: "password", autocomplete: "new-password" } : { type: "text", autocomplete: "off" })}
              autocapitalize="off"
              spellcheck={false}
              placeholder={placeholder}
              value={server[field] ?? ""}
              onInput={(event) => setServers(given.servers.with(i, { ...server, [field]: event.currentTarget.value }))}
            />
          </label>
        );
        const asFirst = i > 0 && !server.user ? "as for the first" : "";
        return (
          <div class="server">
            {input("address", given.servers.length > 1 ? `Server ${i + 1}` : "Server", "HOST:PORT")}
            {input("user", "User", asFirst)}
            {input("password", "Password", asFirst)}
            {given.servers.length > 1 && input("name", "Short name", "from its address")}
            {given.servers.length > 1 && (
              <Button
                class="bare"
                icon="close"
                label={`Remove server ${i + 1}`}
                onClick={() => setServers(given.servers.toSpliced(i, 1))}
              />
            )}
          </div>
        );
      })}
      <p>
        <Button name="add-server" class="small" icon="plus" onClick={() => setServers([...given.servers, { address: "", user: "" }])}>
          Add a server with more shards
        </Button>
      </p>
    </>
  );
}
