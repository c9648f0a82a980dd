package auth

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/millrace-cdc/millrace/connect"
)

// login is a SASL mechanism with its credentials. It implements [sasl.Mechanism].
type login struct {
	mechanism sasl.Mechanism
	// remedy says what to check when a broker refuses the login.
	remedy string
	// origin identifies where tickets or tokens come from, and forget drops those that are kept. Both are nil for a password.
	origin any
	forget func()
	uses   resources
}

// acceptedOrigins holds the origin of each login that a broker has accepted from this process.
var acceptedOrigins sync.Map

func (l *login) Name() string { return l.mechanism.Name() }

// Authenticate sorts a failure to get credentials into an [OutageError] or a [SettingsError].
func (l *login) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	session, first, err := l.mechanism.Authenticate(ctx, address)
	switch {
	case err == nil:
		return watchedSession{session, l.origin}, first, nil
	case ctx.Err() != nil:
		return nil, nil, err
	case connect.IsRetriable(err):
		return nil, nil, OutageError(err.Error())
	}
	return nil, nil, SettingsError{errors.New(err.Error())}
}

// refused explains a broker's refusal. Settings that have worked are not its cause: the ticket or token may have been
// revoked, or the broker may be unable to reach the issuer.
func (l *login) refused(err error) error {
	err = fmt.Errorf("the broker refuses the login; %s: %w", l.remedy, err)
	if l.origin == nil {
		return SettingsError{err}
	}
	l.forget()
	if _, hasWorked := acceptedOrigins.Load(l.origin); hasWorked {
		return OutageError(err.Error())
	}
	return SettingsError{err}
}

// watchedSession notes a login that succeeds.
type watchedSession struct {
	session sasl.Session
	origin  any
}

func (w watchedSession) Challenge(message []byte) (done bool, answer []byte, err error) {
	done, answer, err = w.session.Challenge(message)
	if done && w.origin != nil {
		acceptedOrigins.Store(w.origin, true)
	}
	return done, answer, err
}

// OutageError is a failure of a login that may end by itself. It keeps only the text of its cause,
// which the clients would take for a fault of the connection to the broker.
type OutageError string

func (o OutageError) Error() string { return string(o) }

// Temporary makes franz-go try again.
func (OutageError) Temporary() bool { return true }
