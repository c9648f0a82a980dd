package consoleapi

import "time"

// Action is a request to do something to a connector. The reply comes once it is stored or refused. Tasks may follow later.
type Action struct {
	Kind      ActionKind `json:"kind"`
	Connector string     `json:"connector"`
	// Version, unless it is empty, must be that of the stored config, or the status is 409.
	Version string `json:"version,omitempty"`
	// Tables are for a reload, as DATABASE.TABLE.
	Tables []string `json:"tables,omitempty"`
	// Time is for a rewind.
	Time *time.Time `json:"time,omitempty"`
	// Offset is for the rewind of a sink, in place of Time. It is what a remedy has named.
	Offset *SinkOffset `json:"offset,omitempty"`
	// DryRun has a rewind only say what it would do. No other kind takes it.
	DryRun bool `json:"dry_run,omitempty"`
}

// SinkOffset is the next offset that a sink is to read in one partition.
type SinkOffset struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// ActionKind is what an [Action] does.
type ActionKind string

// The kinds of action.
const (
	ActionPause  ActionKind = "pause"
	ActionResume ActionKind = "resume"
	// ActionRestart restarts the connector and all its tasks.
	ActionRestart ActionKind = "restart"
	ActionStop    ActionKind = "stop"
	// ActionRemove deletes the connector. Its offsets, and what it has written, stay.
	ActionRemove ActionKind = "remove"
	// ActionReload has a source read tables again. That also brings back a table that is set aside.
	ActionReload ActionKind = "reload"
	// ActionAcknowledge takes a sink's missed records out of its status.
	ActionAcknowledge ActionKind = "acknowledge"
	// ActionRewind has the connector deliver everything since a time or an offset again. It never moves forward.
	ActionRewind ActionKind = "rewind"
	// ActionReset deletes the offsets, so that the connector starts from the beginning.
	// As after a rewind, it is left running, paused or stopped, as it was.
	ActionReset ActionKind = "reset"
)

// Outcome says what an action has done, or what a rewind would do.
type Outcome struct {
	// Text may have several lines.
	Text string `json:"text"`
}
