package incremental

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connect"
)

var (
	errSetAside    = errors.New("it is set aside")
	errNotCaptured = errors.New("it is not captured")
	errDropped     = errors.New("it no longer exists")
	// errTryAgain means that what was read cannot be used, and that another attempt may succeed.
	errTryAgain = errors.New("the table changed as it was read")
)

// fatalError fails the task. Other errors concern only one table, signal or request.
type fatalError struct{ error }

func (f fatalError) Unwrap() error { return f.error }

// fatal marks err as a fatalError, unless it is nil.
func fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

func isFatal(err error) bool {
	_, found := errors.AsType[fatalError](err)
	return found
}

func endsTask(ctx context.Context, err error) bool {
	return isFatal(err) || ctx.Err() != nil || connect.IsRetriable(err)
}
