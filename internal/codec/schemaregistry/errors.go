package schemaregistry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-cdc/millrace/connect"
)

// ErrNotFound means that the registry has no such subject, version or schema.
var ErrNotFound = errors.New("not found")

// ErrConflict means that the subject's compatibility level forbids the schema.
var ErrConflict = errors.New("the schema conflicts with the subject's others")

const checkURL = "check that schema.registry.url names a Schema Registry"

// explain adds the remedy to an error, and sorts it into one of three kinds. An outage is
// retriable. A refusal of every request is fatal. The rest concern one schema, and so its records.
func explain(err error) error {
	var reply *sr.ResponseError
	var network net.Error
	var untrusted *tls.CertificateVerificationError
	switch {
	case errors.As(err, &untrusted):
		return connect.Fatal(fmt.Errorf("%w; put its authority in %sssl.truststore.location", untrusted, sslPrefix))
	case errors.As(err, new(*http.MaxBytesError)):
		return connect.Fatal(errors.New("its reply is longer than 16 MiB; " + checkURL))
	case errors.As(err, &reply):
		return explainReply(reply)
	case errors.As(err, &network), errors.Is(err, io.ErrUnexpectedEOF):
		return connect.Retriable(fmt.Errorf("%w; start the registry, or correct schema.registry.url", err))
	}
	return connect.Fatal(fmt.Errorf("%.300s; %s", err.Error(), checkURL))
}

// explainReply goes by the status. The registry's own error code is that status and two more digits.
func explainReply(reply *sr.ResponseError) error {
	said := fmt.Sprintf("status %d: %.1000s", reply.StatusCode, reply.Message)
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return connect.Fatal(fmt.Errorf("%s; check %s with basic.auth.credentials.source=USER_INFO, or %s, and the account's rights", said, userInfoKey, tokenKey))
	case status == http.StatusNotFound && reply.ErrorCode/100 == status:
		return fmt.Errorf("%w (%s)", ErrNotFound, said)
	case status == http.StatusNotFound: // a wrong path, or a proxy with no route
		return connect.Fatal(fmt.Errorf("%w (%s); %s", ErrNotFound, said, checkURL))
	case status == http.StatusConflict:
		return fmt.Errorf("%w: %s; change the subject's compatibility level, or use a new topic", ErrConflict, said)
	case reply.ErrorCode == sr.ErrOperationNotPermitted.Code:
		return connect.Fatal(fmt.Errorf("%s; set the registry's mode to READWRITE, or set auto.register.schemas=false", said))
	case status == http.StatusUnprocessableEntity || status == http.StatusRequestEntityTooLarge: // an invalid or vast schema, or an invalid subject
		return errors.New(said)
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented: // its store, a timeout, forwarding, or no leader
		return connect.Retriable(errors.New(said))
	case status < http.StatusBadRequest:
		return connect.Fatal(fmt.Errorf("%s; set schema.registry.url to the address that it redirects to", said))
	}
	return connect.Fatal(fmt.Errorf("%s; %s", said, checkURL))
}
