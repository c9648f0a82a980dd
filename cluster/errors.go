package cluster

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Reason is why a request is refused.
type Reason int

// The reasons.
const (
	NotFound Reason = iota
	Exists
	Invalid
	Forbidden
	// Changed means that the stored config is not the one that the caller has seen.
	Changed
)

// RefusedError is a request that the caller must change. Where Connect
// refuses the same request, the message is Connect's, since clients may match on it.
type RefusedError struct {
	Reason  Reason
	Message string
}

func (e *RefusedError) Error() string { return e.Message }

func refuse(reason Reason, format string, args ...any) error {
	return &RefusedError{reason, fmt.Sprintf(format, args...)}
}

func noConnector(name string) error { return refuse(NotFound, "Connector %s not found", name) }

// CheckVersion refuses a request that is based on another config than the stored one. An empty version is based on none.
func CheckVersion(name string, stored state.Connector, version string) error {
	switch {
	case version == "" || version == stored.Version():
		return nil
	case stored.Config == nil:
		return refuse(Changed, "Someone has removed %s since you read it. Nothing was changed.", name)
	default:
		return refuse(Changed, "Someone has changed %s since you read it. Nothing was changed; read it again.", name)
	}
}

// ElsewhereError means that another worker must serve the request.
type ElsewhereError struct {
	// URL is empty if no worker has the work at present.
	URL string
	// After is set if that worker cannot restore masked secrets. It is the connector's new config with the secrets
	// restored, and must be forwarded in place of the caller's. Before is then the stored config.
	Before, After connect.Props
	// isGuarded is whether that worker has the [guardedMark].
	isGuarded bool
}

func (e *ElsewhereError) Error() string {
	return "Cannot complete request momentarily because of a rebalance, or because no worker has this work yet; try again"
}
