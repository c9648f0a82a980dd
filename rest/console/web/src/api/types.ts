// Generated from internal/consoleapi by `make console`. The comments are there.
export type Action = {
  kind: ActionKind;
  connector: string;
  version?: string;
  tables?: Array<string>;
  time?: string;
  offset?: SinkOffset;
  dry_run?: boolean;
};
export type SinkOffset = {
  topic: string;
  partition: number;
  offset: number;
};
export type ActionKind = "pause" | "resume" | "restart" | "stop" | "remove" | "reload" | "acknowledge" | "rewind" | "reset";
export type Outcome = {
  text: string;
};
export type Connector = {
  now: string;
  caller: Caller;
  summary: Summary;
  related: Array<string>;
  tasks: Array<Task>;
  config: Record<string, string>;
  errors: Array<TaskError>;
  changes: Array<Change>;
};
export type Task = {
  id: number;
  state: string;
  health: Health;
  worker?: string;
  trace?: string;
  rate?: Figure;
  lag_seconds?: Figure;
};
export type TaskError = {
  at: string;
  count: number;
  task: number;
  text: string;
};
export type Change = {
  at: string;
  user?: string;
  address: string;
  action: string;
  detail?: string;
  differences?: Array<Difference>;
};
export type Offsets = {
  now: string;
  offsets: Array<Offset>;
};
export type Offset = {
  partition: Record<string, string>;
  offset: Record<string, string>;
};
export type Plots = {
  now: string;
  start: string;
  step_seconds: number;
  rate: Array<number | null>;
  lag_seconds: Array<number | null>;
};
export type Edit = {
  name: string;
  config: Record<string, string>;
  version?: string;
  target?: Target;
};
export type Saved = {
  version: string;
};
export type Draft = {
  name: string;
  config: Record<string, string>;
};
export type Drafts = {
  drafts: Array<Draft>;
};
export type Comparisons = {
  comparisons: Array<Comparison>;
};
export type Comparison = {
  name: string;
  kind?: Kind;
  version?: string;
  problems: Array<SettingProblem>;
  differences: Array<Difference>;
  unresolved: Array<string>;
};
export type SettingProblem = {
  key: string;
  reason: string;
};
export type Difference = {
  key: string;
  before?: string;
  after?: string;
};
export type Settings = {
  settings: Array<Setting>;
  problems: Array<SettingProblem>;
};
export type Setting = {
  key: string;
  aliases?: Array<string>;
  group: string;
  type: string;
  help: string;
  default?: string;
  choices?: Array<string>;
  required: boolean;
};
export type Overview = {
  now: string;
  group: string;
  caller: Caller;
  warning?: string;
  kafka_down: boolean;
  rebalancing: boolean;
  problems: Array<Problem>;
  workers: Array<Worker>;
  pipelines: Array<Pipeline>;
};
export type Caller = {
  user?: string;
  may_change: boolean;
};
export type Worker = {
  id: string;
  is_leader: boolean;
  state: WorkerState;
  tasks: number;
  memory_bytes?: Figure;
};
export type WorkerState = "answered" | "no_figures" | "silent";
export type Pipeline = {
  name: string;
  health: Health;
  sources: Array<Summary>;
  sinks: Array<Summary>;
};
export type Kind = "source" | "sink";
export type Summary = {
  name: string;
  kind: Kind;
  class: string;
  version: string;
  address?: string;
  target: Target;
  health: Health;
  problems: Array<Problem>;
  tasks: number;
  tasks_running: number;
  rate?: Figure;
  recent_rates?: Array<number | null>;
  lag_seconds?: Figure;
  lag_records?: Figure;
  snapshot?: Snapshot;
  tables?: TableCounts;
};
export type Target = "running" | "paused" | "stopped";
export type Health = "failed" | "unknown" | "warning" | "starting" | "paused" | "stopped" | "ok";
export type Figure = {
  value: number;
  at: string;
};
export type Problem = {
  health: Health;
  text: string;
  since?: string;
  until?: string;
  remedy?: Remedy;
};
export type Remedy = {
  label: string;
  effect: string;
  action: Action;
};
export type Snapshot = {
  paused: boolean;
  tables_done: number;
  tables: number;
  rows_done: number;
  rows?: number;
  seconds_left?: number;
  at: string;
};
export type TableCounts = {
  all: number;
  set_aside: number;
  suspect: number;
  troubled: Array<Table>;
};
export const OverviewPath = "/millrace/api/overview";
export const ConnectorPath = "/millrace/api/connector";
export const OffsetsPath = "/millrace/api/offsets";
export const PlotsPath = "/millrace/api/plots";
export const TablesPath = "/millrace/api/tables";
export const TablePath = "/millrace/api/table";
export const ActionPath = "/millrace/api/action";
export const SavePath = "/millrace/api/save";
export const ComparePath = "/millrace/api/compare";
export const SettingsPath = "/millrace/api/settings";
export const MaxTables = 1000;
export const SetupClusterPath = "/millrace/api/setup/cluster";
export const SetupPlanPath = "/millrace/api/setup/plan";
export type SetupCluster = {
  kafka: Record<string, string>;
  dev?: DevServers;
};
export type DevServers = {
  broker: string;
  store: string;
  catalog: string;
  buckets: Array<string>;
  buckets_folder: string;
};
export type SetupRequest = {
  name: string;
  servers: Array<SetupServer>;
  tls_mode?: string;
  tls_authority?: string;
  databases?: Array<string>;
  exclude?: Array<string>;
  merge?: Array<string>;
  separate?: Array<string>;
  bucket?: string;
  catalog?: string;
  iceberg?: string;
  warehouse?: string;
  login?: string;
  endpoint?: string;
  region?: string;
  namespace?: string;
  time_zone?: string;
  source_settings?: Record<string, string>;
  sink_settings?: Record<string, string>;
};
export type SetupServer = {
  address: string;
  user: string;
  password?: string;
  own_secret?: boolean;
  name?: string;
};
export type SetupPlan = {
  findings: Array<SetupFinding>;
  servers: Array<SetupServerFacts>;
  tables: Array<SetupTable>;
  table_count: number;
  connectors: Array<SetupConnector>;
  secrets: Array<SetupSecret>;
};
export type SetupSeverity = "missing" | "problem" | "warning" | "note";
export type SetupFinding = {
  severity: SetupSeverity;
  server?: string;
  text: string;
  statements?: Array<string>;
  field?: string;
  value?: string;
};
export type SetupServerFacts = {
  address: string;
  version: string;
  databases: Array<string>;
  tables: number;
};
export type SetupTable = {
  name: string;
  shards: number;
  first: string;
  last: string;
};
export type SetupConnector = {
  name: string;
  sections: Array<Array<SetupSetting>>;
};
export type SetupSetting = {
  key: string;
  value: string;
};
export type SetupSecret = {
  placeholder: string;
  variable: string;
  label: string;
  server?: number;
};
export type Tables = {
  now: string;
  total: number;
  tables: Array<Table>;
  problem?: string;
};
export type Table = {
  name: string;
  state: TableState;
  problem?: Problem;
  rate?: Figure;
  lag_seconds?: Figure;
  freshness_seconds?: Figure;
  snapshot?: Snapshot;
  origins?: Array<Origin>;
};
export type Origin = {
  connector: string;
  table: string;
};
export type TableState = "set_aside" | "suspect" | "stale" | "loading" | "queued" | "ok";
export type Columns = {
  now: string;
  name: string;
  columns: Array<Column>;
  history: Array<Definition>;
};
export type Column = {
  name: string;
  type: string;
  not_null: boolean;
  in_key: boolean;
  masked: boolean;
  comment?: string;
};
export type Definition = {
  at?: string;
  position?: string;
  changes: Array<string>;
};
