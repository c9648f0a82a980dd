package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka/auth"
)

// permanentError marks a failure that has no Kafka error code, and that a retry cannot fix.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent keeps an error that is not Kafka's from being taken for a network fault.
func Permanent(err error) error { return permanentError{err} }

// alsoTransient lists the codes that go away without an operator, though the protocol's table does not call them retriable.
// That table asks whether the same request can be repeated, and a task can also start over with new clients.
var alsoTransient = map[*kerr.Error]bool{
	kerr.UnknownServerError:       true, // any exception that the broker has no code for
	kerr.BrokerNotAvailable:       true,
	kerr.ReassignmentInProgress:   true,
	kerr.RebootstrapRequired:      true,
	kerr.OutOfOrderSequenceNumber: true, // an unclean leader election has removed the producer's last batches
	kerr.UnknownProducerID:        true, // retention has removed the producer's last batches
}

// IsTransient reports whether a request that failed with err may succeed later. It is the one place
// that sorts Kafka's errors: network faults are transient, and so are the codes that are retriable or in alsoTransient.
func IsTransient(err error) bool {
	var (
		badConfig   sarama.ConfigurationError
		certificate *tls.CertificateVerificationError
		permanent   permanentError
		badSecurity auth.SettingsError
	)
	switch {
	// When one writer gives up, franz-go fails all that is queued behind it with that writer's error.
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return true
	case errors.As(err, &permanent), errors.As(err, &badSecurity), errors.As(err, &badConfig), errors.As(err, &certificate):
		return false
	}
	if code := codeOf(err); code != nil {
		return code.Retriable || alsoTransient[code]
	}
	return err != nil
}

// codeOf returns the broker's error in err, whichever library reported it, or nil.
func codeOf(err error) *kerr.Error {
	if code, ok := errors.AsType[sarama.KError](err); ok {
		return kerr.TypedErrorForCode(int16(code))
	}
	code, _ := errors.AsType[*kerr.Error](err)
	return code
}

// isFromClosing reports whether err only comes from closing a client.
func isFromClosing(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
}

// ForTask marks a transient error as [connect.Retriable].
func ForTask(err error) error {
	if IsTransient(err) {
		return connect.Retriable(err)
	}
	return err
}

func errorOf(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}

func newBackoff() *backoff.Backoff {
	return &backoff.Backoff{Min: 50 * time.Millisecond, Max: time.Second}
}

// retry repeats attempt through transient errors for about request.timeout.ms.
func retry[R any](ctx context.Context, c *Client, attempt func() (R, error)) (R, error) {
	giveUp := time.Now().Add(c.config.RequestTimeout)
	delays := newBackoff()
	for {
		result, err := attempt()
		if !IsTransient(err) || time.Now().After(giveUp) || delays.Wait(ctx) != nil {
			return result, err
		}
	}
}

func retryAction(ctx context.Context, c *Client, attempt func() error) error {
	_, err := retry(ctx, c, func() (struct{}, error) { return struct{}{}, attempt() })
	return err
}
