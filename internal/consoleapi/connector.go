package consoleapi

import "time"

// Connector is all about one connector, but for its offsets, plots and tables.
type Connector struct {
	Now    time.Time `json:"now"`
	Caller Caller    `json:"caller"`
	// Summary has all the problems, with their whole texts.
	Summary Summary `json:"summary"`
	// Related names the sinks that read a source, or the sources that a sink reads.
	Related []string `json:"related"`
	Tasks   []Task   `json:"tasks"`
	// Config has "[hidden]" in place of each secret, for every caller. Summary has its version.
	Config map[string]string `json:"config"`
	// Errors are those that its tasks remember, newest first.
	Errors []TaskError `json:"errors"`
	// Changes are the latest, newest first.
	Changes []Change `json:"changes"`
}

// Task is one task of a connector.
type Task struct {
	ID int `json:"id"`
	// State is Connect's, such as RUNNING, as the task last reported it. Health says whether that can be trusted.
	State  string `json:"state"`
	Health Health `json:"health"`
	// Worker is empty if no worker has the task.
	Worker string `json:"worker,omitempty"`
	// Trace is its error, or its warnings.
	Trace      string  `json:"trace,omitempty"`
	Rate       *Figure `json:"rate,omitempty"`
	LagSeconds *Figure `json:"lag_seconds,omitempty"`
}

// TaskError is an error that a task has met.
type TaskError struct {
	// At is when it last happened, and Count how often in a row.
	At    time.Time `json:"at"`
	Count int       `json:"count"`
	Task  int       `json:"task"`
	Text  string    `json:"text"`
}

// Change is something that a caller has done to a connector, through this API or Connect's.
type Change struct {
	At time.Time `json:"at"`
	// User is empty on a worker without a login.
	User    string `json:"user,omitempty"`
	Address string `json:"address"`
	// Action is "create", "edit", "set_offsets", "signal", or an [ActionKind].
	Action string `json:"action"`
	// Detail is the table of a reload, the time of a rewind, or the like.
	Detail string `json:"detail,omitempty"`
	// Differences are those of an edit.
	Differences []Difference `json:"differences,omitempty"`
}

// Offsets are what a connector has committed.
type Offsets struct {
	Now     time.Time `json:"now"`
	Offsets []Offset  `json:"offsets"`
}

// Offset is one partition's. Its values are text, since JavaScript would round a long number.
type Offset struct {
	Partition map[string]string `json:"partition"`
	Offset    map[string]string `json:"offset"`
}

// Plots is a connector's last hour. Point i is for Start plus i steps, and is null where nothing is known.
type Plots struct {
	Now         time.Time  `json:"now"`
	Start       time.Time  `json:"start"`
	StepSeconds int        `json:"step_seconds"`
	Rate        []*float64 `json:"rate"`
	LagSeconds  []*float64 `json:"lag_seconds"`
}
