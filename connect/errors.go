package connect

import "errors"

// ErrUint64 is the error of a plugin that cannot carry a [TypeUint64] value. Wrap it with the field's name.
var ErrUint64 = errors.New("a BIGINT UNSIGNED from 2^63 on does not fit int64; " +
	"set bigint.unsigned.handling.mode=precise on the source, which makes the field a decimal")

// Retriable marks an error as transient, such as a lost connection. The worker then tries
// again with a growing delay, and meanwhile shows the task as RESTARTING with the error as its trace.
func Retriable(err error) error {
	if err == nil {
		return nil
	}
	return retriableError{err}
}

// IsRetriable reports whether err, or an error it wraps, came from [Retriable].
func IsRetriable(err error) bool {
	_, found := errors.AsType[retriableError](err)
	return found
}

type retriableError struct{ error }

func (e retriableError) Unwrap() error { return e.error }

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
