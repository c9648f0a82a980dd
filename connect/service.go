package connect

import (
	"context"
	"errors"
)

// ServiceUser is a converter or transform that sends requests to a service, such as a schema registry.
type ServiceUser interface {
	// UseCaller is called once, before the first record.
	UseCaller(call Caller)
}

// Caller runs one request of a [ServiceUser], and returns its error. ctx ends when the task is
// asked to stop. If the request takes more than a few seconds, the task's status names service.
//
// A source converts several batches at once. A request starts only when all earlier batches are
// converted, so the service gets its requests in the order of the records.
type Caller func(service string, request func(ctx context.Context) error) error

// Fatal marks an error of a converter or transform that any record would meet, such as a
// refused login. The task then fails, and errors.tolerance skips nothing.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// IsFatal reports whether err, or an error it wraps, came from [Fatal].
func IsFatal(err error) bool { return errors.As(err, new(fatalError)) }

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }
