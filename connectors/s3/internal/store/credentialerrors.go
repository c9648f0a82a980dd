package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/millrace-cdc/millrace/connect"
)

// passingTokenCodes are the refusals for which the manual of STS says to try again. A token that it calls
// invalid is often one whose issuer it could not reach, and the platform renews one that has expired.
var passingTokenCodes = map[string]bool{
	"IDPCommunicationError": true, "InvalidIdentityToken": true, "ExpiredTokenException": true,
	"ExpiredToken": true, "RequestExpired": true,
}

// statusError is a reply from the token service, or from a container's or an instance's.
type statusError interface {
	error
	HTTPStatusCode() int
}

// answerOf returns the status with which a credentials service answered, or 0.
func answerOf(err error) int {
	if reply, ok := errors.AsType[statusError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

// isOutage reports whether a service was asked for credentials, and may well give them later.
func isOutage(err error) bool {
	if status := answerOf(err); status != 0 {
		return status < http.StatusBadRequest || !isRefusal(status) || passingTokenCodes[errorCode(err)] || isThrottling(errorCode(err))
	}
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	return unsent || errors.Is(err, context.DeadlineExceeded)
}

// onInstance is true once the instance's metadata service has given this process credentials.
// It outlives the tasks, since one that restarts during an outage would otherwise conclude that there is no such service.
var onInstance atomic.Bool

// credentialsError tells a failure to get credentials from the store's reply, since both come from one call and share codes.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

// explainedCredentials sorts a provider's errors, at the start and at each renewal alike.
type explainedCredentials struct {
	aws.CredentialsProvider
	// refusal is the cause and the remedy of an error that lasts.
	refusal string
	// guessed means that AWS's chain ended at the instance's service, as it does where there are no credentials at all.
	guessed bool
}

func (c explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if _, explained := errors.AsType[credentialsError](err); err == nil || explained {
		return found, err
	}
	if isOutage(err) && (!c.guessed || onInstance.Load() || answerOf(err) != 0) {
		return found, credentialsError{connect.Retriable(fmt.Errorf("cannot get credentials for now; "+
			"if this lasts, check the service and the token that the worker's AWS settings name: %w", err))}
	}
	return found, credentialsError{fmt.Errorf("%s: %w", c.refusal, err)}
}

// InvalidateCredentials is how the SDK tells its cache that the store has refused some.
func (c explainedCredentials) InvalidateCredentials(refused aws.Credentials) {
	if cache, ok := c.CredentialsProvider.(*aws.CredentialsCache); ok {
		cache.InvalidateCredentials(refused)
	}
}
