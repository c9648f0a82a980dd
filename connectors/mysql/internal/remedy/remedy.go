// Package remedy marks the source's errors with what Millrace can do about them.
package remedy

import "github.com/millrace-cdc/millrace/connect"

// NewSnapshot marks an error whose message advises a new snapshot.
func NewSnapshot(err error) error {
	return connect.WithRemedy(err, connect.Remedy{Action: connect.ActionReset})
}
