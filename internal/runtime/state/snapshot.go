package state

import (
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
)

// Target is the state that a user has asked a connector to be in.
type Target string

// The target states.
const (
	TargetStarted Target = "STARTED"
	TargetPaused  Target = "PAUSED"
	TargetStopped Target = "STOPPED"
)

// Snapshot is the config topic up to one offset. Nothing in it ever changes.
type Snapshot struct {
	// Offset follows the last record that could be parsed, or is -1.
	Offset int64
	// WorkOffset follows the last record that added or removed a connector or task.
	WorkOffset int64
	Connectors map[string]Connector
	// SessionKey is nil until a leader has written one.
	SessionKey *SessionKey
}

// Connector is what is stored for one connector.
type Connector struct {
	Name   string
	Config connect.Props
	// Revision is the offset of Config's record.
	Revision int64
	Target   Target
	// Created follows the record that added the connector, and Resized the last that changed its number of tasks, as a stop does.
	// After compaction, workers may differ in both.
	Created, Resized int64

	Tasks []connect.Props
	// TasksRevision is the offset of the record that committed Tasks.
	TasksRevision int64
	// TasksConfig is what Config was when Tasks were committed, or nil.
	TasksConfig connect.Props

	// FencedTasks is how many tasks there were at the last fencing; 0 if none.
	FencedTasks int
	// FencingDue means that tasks were committed after the last fencing.
	FencingDue bool
}

// Version identifies the stored config. It is empty for the zero Connector, which does not exist.
func (c Connector) Version() string {
	if c.Config == nil {
		return ""
	}
	return strconv.FormatInt(c.Revision, 10)
}

// SessionKey signs the requests that workers send each other.
type SessionKey struct {
	Key       []byte `json:"key"`
	Algorithm string `json:"algorithm"`
	CreatedMs int64  `json:"creation-timestamp"`
}

// Has reports whether the connector or task exists.
func (s *Snapshot) Has(id WorkID) bool {
	connector, ok := s.Connectors[id.Connector]
	return ok && id.Task >= ConnectorItself && id.Task < len(connector.Tasks)
}

// Work lists every connector and task.
func (s *Snapshot) Work() []WorkID {
	var work []WorkID
	for name, connector := range s.Connectors {
		for task := ConnectorItself; task < len(connector.Tasks); task++ {
			work = append(work, WorkID{name, task})
		}
	}
	return work
}

// RestartRequest asks every worker to restart its share of a connector.
type RestartRequest struct {
	Connector    string `json:"-"`
	IncludeTasks bool   `json:"include-tasks"`
	OnlyFailed   bool   `json:"only-failed"`
}

// LevelRequest asks every worker to change a logger's level.
type LevelRequest struct {
	Logger string `json:"-"`
	Level  string `json:"level"`
}

// Requests are the one-off commands that have come through the config topic.
type Requests struct {
	Restarts []RestartRequest
	Levels   []LevelRequest
}
