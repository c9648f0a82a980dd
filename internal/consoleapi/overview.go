package consoleapi

import "time"

// Overview is the state of the whole cluster.
type Overview struct {
	// Now is the time on the worker that answers.
	Now time.Time `json:"now"`
	// Group is the workers' group.id.
	Group  string `json:"group"`
	Caller Caller `json:"caller"`
	// Warning says that the API is open to the network.
	Warning string `json:"warning,omitempty"`
	// KafkaDown means that the worker cannot reach Kafka. The connectors' health is then unknown.
	KafkaDown   bool `json:"kafka_down"`
	Rebalancing bool `json:"rebalancing"`
	// Problems are those of the cluster itself: Kafka is down, a rebalance is under way, or a worker does not answer.
	Problems []Problem `json:"problems"`
	// Workers are the last known ones while Kafka is down or the group rebalances.
	Workers []Worker `json:"workers"`
	// Pipelines has every connector once. Trouble comes first, and equals are in order of name.
	Pipelines []Pipeline `json:"pipelines"`
}

// Caller is whoever has sent the request.
type Caller struct {
	// User is empty on a worker without a login.
	User      string `json:"user,omitempty"`
	MayChange bool   `json:"may_change"`
}

// Worker is a member of the cluster.
type Worker struct {
	// ID is its advertised host:port.
	ID       string      `json:"id"`
	IsLeader bool        `json:"is_leader"`
	State    WorkerState `json:"state"`
	// Tasks counts the tasks that it runs.
	Tasks       int     `json:"tasks"`
	MemoryBytes *Figure `json:"memory_bytes,omitempty"`
}

// WorkerState says whether a worker has given its figures.
type WorkerState string

// The states of a worker.
const (
	WorkerAnswered WorkerState = "answered"
	// WorkerNoFigures is alive and gives none, as Java's workers do.
	WorkerNoFigures WorkerState = "no_figures"
	WorkerSilent    WorkerState = "silent"
)

// Pipeline is some sources and the sinks that read their topics. Either list may be empty.
type Pipeline struct {
	// Name is the least of its sinks' names, or its source's if it has no sink. No other pipeline has it.
	Name string `json:"name"`
	// Health is the worst of its connectors'.
	Health Health `json:"health"`
	// Each list has trouble first. A connector whose class the worker lacks counts as a sink if it names topics.
	Sources []Summary `json:"sources"`
	Sinks   []Summary `json:"sinks"`
}

// Kind tells sources from sinks.
type Kind string

// The kinds of connector.
const (
	KindSource Kind = "source"
	KindSink   Kind = "sink"
)

// Summary is what a list shows of a connector.
type Summary struct {
	Name  string `json:"name"`
	Kind  Kind   `json:"kind"`
	Class string `json:"class"`
	// Version changes with each edit of the config, and when the connector is deleted and created again.
	Version string `json:"version"`
	// Address is what it reads or writes, such as mysql://db1:3306 or s3://lake, if that is known.
	Address string `json:"address,omitempty"`
	Target  Target `json:"target"`
	Health  Health `json:"health"`
	// Problems are worst first, so the first is the reason for Health. In an overview there are at most three, each of one line.
	Problems []Problem `json:"problems"`
	// Tasks counts its tasks, and TasksRunning those that run.
	Tasks        int `json:"tasks"`
	TasksRunning int `json:"tasks_running"`
	// Rate is in records a second.
	Rate *Figure `json:"rate,omitempty"`
	// RecentRates covers the last five minutes, oldest first, with null for a gap. It is absent if nothing is known.
	RecentRates []*float64 `json:"recent_rates,omitempty"`
	// LagSeconds is how far a source is behind its server, or the age of the oldest record that a sink has not landed.
	LagSeconds *Figure `json:"lag_seconds,omitempty"`
	// LagRecords counts the records that a sink has still to read.
	LagRecords *Figure   `json:"lag_records,omitempty"`
	Snapshot   *Snapshot `json:"snapshot,omitempty"`
	// Tables is absent if the connector reports none.
	Tables *TableCounts `json:"tables,omitempty"`
}

// Target is the state that a user has asked a connector to be in.
type Target string

// The targets.
const (
	TargetRunning Target = "running"
	TargetPaused  Target = "paused"
	TargetStopped Target = "stopped"
)

// Health sums up a connector, a task or a table.
type Health string

// The states of health, worst first.
const (
	// HealthFailed means that records should flow and do not.
	HealthFailed Health = "failed"
	// HealthUnknown means that nothing current is known, because Kafka is down or a worker does not answer.
	HealthUnknown Health = "unknown"
	// HealthWarning means that it runs, and something needs attention.
	HealthWarning  Health = "warning"
	HealthStarting Health = "starting"
	HealthPaused   Health = "paused"
	HealthStopped  Health = "stopped"
	HealthOK       Health = "ok"
)

// IsTrouble reports whether someone should have a look.
func (h Health) IsTrouble() bool {
	return h == HealthFailed || h == HealthUnknown || h == HealthWarning
}

// Figure is a measurement, and the time at which it was true.
type Figure struct {
	Value float64   `json:"value"`
	At    time.Time `json:"at"`
}

// Problem is a reason why something is not simply well.
type Problem struct {
	// Health is what this problem alone would make of it.
	Health Health `json:"health"`
	Text   string `json:"text"`
	// Since is when it began, and Until when it will end by itself.
	Since  *time.Time `json:"since,omitempty"`
	Until  *time.Time `json:"until,omitempty"`
	Remedy *Remedy    `json:"remedy,omitempty"`
}

// Remedy is an action that mends a problem.
type Remedy struct {
	// Label is for a button, such as "Reload shop.orders". Effect is a sentence for its confirmation.
	Label  string `json:"label"`
	Effect string `json:"effect"`
	// Action can be posted as it is, except that a rewind may need its time. It may be for another connector of the pipeline.
	Action Action `json:"action"`
}

// Snapshot is the progress of a snapshot that has begun and not ended, over all its tables.
type Snapshot struct {
	// Paused means that it is not being read at present.
	Paused     bool  `json:"paused"`
	TablesDone int   `json:"tables_done"`
	Tables     int   `json:"tables"`
	RowsDone   int64 `json:"rows_done"`
	// Rows is the server's estimate of all the rows, and is never less than RowsDone.
	Rows        *int64    `json:"rows,omitempty"`
	SecondsLeft *float64  `json:"seconds_left,omitempty"`
	At          time.Time `json:"at"`
}

// TableCounts sums up a connector's tables.
type TableCounts struct {
	All      int `json:"all"`
	SetAside int `json:"set_aside"`
	// Suspect counts the tables that are stale or suspect.
	Suspect int `json:"suspect"`
	// Troubled has the first five of the tables that are set aside, stale or suspect.
	Troubled []Table `json:"troubled"`
}
