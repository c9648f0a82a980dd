package cluster

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// Reason is why a request is refused.
type Reason int

// The reasons.
const (
	NotFound Reason = iota
	Exists
	Invalid
	Forbidden
)

// RefusedError is a request that the caller must change. Its text is Connect's
// where clients may match on it.
type RefusedError struct {
	Reason  Reason
	Message string
}

func (e *RefusedError) Error() string { return e.Message }

func refuse(reason Reason, format string, args ...any) error {
	return &RefusedError{reason, fmt.Sprintf(format, args...)}
}

func noConnector(name string) error { return refuse(NotFound, "Connector %s not found", name) }

// ElsewhereError means that another worker must serve the request.
type ElsewhereError struct {
	// URL is empty if no worker has the work at present.
	URL string
	// Unless After is nil, it is the connector's new config, and must be sent in place of the caller's. Before is the stored one.
	Before, After connect.Props
	// knowsMasks is whether that worker restores masks and refuses typing errors itself.
	knowsMasks bool
}

func (e *ElsewhereError) Error() string {
	return "Cannot complete request momentarily because of a rebalance, or because no worker has this work yet; try again"
}
