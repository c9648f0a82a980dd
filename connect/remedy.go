package connect

import "errors"

// Remedy is something that Millrace can do about an error or a [Notice], when a person asks for it.
type Remedy struct {
	Action Action `json:"action"`
	// Connector is the one to act on. A task leaves it empty for its own, and the worker fills that in.
	Connector string `json:"connector"`
	// Tables, as database.table, are those to reload.
	Tables []string `json:"tables,omitempty"`
	// Offset is where to rewind a sink to. If it is nil, the person has to choose the place.
	Offset *RewindOffset `json:"offset,omitempty"`
}

// RewindOffset is the next offset that a sink is to read in one partition.
type RewindOffset struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// Action is what a [Remedy] does.
type Action string

// The actions.
const (
	// ActionRestart restarts the connector's tasks, once the cause is mended.
	ActionRestart Action = "restart"
	// ActionReload has a source read tables again. That also brings back a table that is set aside.
	ActionReload Action = "reload"
	// ActionRewind stops the connector, moves its offset and resumes it.
	ActionRewind Action = "rewind"
	// ActionReset starts the connector again from nothing: it stops it, deletes its offsets and resumes it.
	ActionReset Action = "reset"
	// ActionAcknowledge takes the records that a sink has missed out of its status.
	ActionAcknowledge Action = "acknowledge"
)

// WithRemedy attaches a remedy that the error's message names. It returns nil if err is nil.
func WithRemedy(err error, remedy Remedy) error {
	if err == nil {
		return nil
	}
	return &remedyError{err, remedy}
}

// RemedyOf returns the outermost remedy of err, or of an error that it wraps.
func RemedyOf(err error) (_ Remedy, found bool) {
	marked, found := errors.AsType[*remedyError](err)
	if !found {
		return Remedy{}, false
	}
	return marked.remedy, true
}

type remedyError struct {
	error
	remedy Remedy
}

func (e *remedyError) Unwrap() error { return e.error }
