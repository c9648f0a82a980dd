package awsauth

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

// Error is a failure to get credentials. The SDK returns it from the call that needed them, and
// its code may be one that the called service also uses, so look for this type first.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// transientTokenCodes are the refusals for which the manual of STS says to try again. STS often calls a token
// invalid when it could not reach the token's issuer, and the platform renews a token that has expired.
var transientTokenCodes = map[string]bool{
	"IDPCommunicationError": true, "InvalidIdentityToken": true, "ExpiredTokenException": true,
	"ExpiredToken": true, "RequestExpired": true,
}

// onInstance is true once the EC2 metadata service has given this process credentials. It outlives the
// tasks, since a task that restarts during an outage would otherwise conclude that there is no such service.
var onInstance atomic.Bool

// explainingProvider makes each error of a provider an [Error] that is either retriable or has a remedy.
// It does so at the start and at each renewal.
type explainingProvider struct {
	aws.CredentialsProvider
	// permanentProblem is the cause and the remedy of an error that is not transient.
	permanentProblem string
	// lastResort means that the chain fell through to the EC2 metadata service, as it also does when there are no credentials.
	lastResort bool
}

func (p explainingProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := p.CredentialsProvider.Retrieve(ctx)
	if err == nil || errors.As(err, new(Error)) {
		return found, err
	}
	serviceExists := !p.lastResort || onInstance.Load() || ReplyOf(err).Status != 0
	if serviceExists && isOutage(err) {
		return found, Error{connect.Retriable(fmt.Errorf("cannot get credentials for now; "+
			"if this lasts, check the service and the token that the worker's AWS settings name: %w", err))}
	}
	return found, Error{fmt.Errorf("%s: %w", p.permanentProblem, err)}
}

// InvalidateCredentials is how the SDK tells its cache that a service has refused these credentials.
func (p explainingProvider) InvalidateCredentials(refused aws.Credentials) {
	if cache, ok := p.CredentialsProvider.(*aws.CredentialsCache); ok {
		cache.InvalidateCredentials(refused)
	}
}

// isOutage reports whether a service was asked for credentials, and may well give them later.
func isOutage(err error) bool {
	if reply := ReplyOf(err); reply.Status != 0 {
		return reply.Status < http.StatusBadRequest || !reply.IsRefusal() || transientTokenCodes[reply.Code] || reply.IsThrottling()
	}
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	return unsent || errors.Is(err, context.DeadlineExceeded)
}
