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

// classify adds the remedy to an error, and marks its kind. An outage is retriable. An error that every request would
// get is fatal. Any other concerns one schema and stays unmarked, so that errors.tolerance applies to its records.
func classify(err error) error {
	var reply *sr.ResponseError
	var network net.Error
	var untrusted *tls.CertificateVerificationError
	switch {
	case errors.As(err, &untrusted):
		return connect.Fatal(fmt.Errorf("%w; put its authority in %sssl.truststore.location", untrusted, sslPrefix))
	case errors.As(err, new(*http.MaxBytesError)):
		return connect.Fatal(errors.New("its reply is longer than 16 MiB; " + checkURL))
	case errors.As(err, &reply):
		return classifyReply(reply)
	case errors.As(err, &network), errors.Is(err, io.ErrUnexpectedEOF):
		return connect.Retriable(fmt.Errorf("%w; start the registry, or correct schema.registry.url", err))
	}
	return connect.Fatal(fmt.Errorf("%.300s; %s", err.Error(), checkURL))
}

// classifyReply goes by the status. The registry's own error code is that status and two more digits.
func classifyReply(reply *sr.ResponseError) error {
	detail := fmt.Sprintf("status %d: %.1000s", reply.StatusCode, reply.Message)
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return connect.Fatal(fmt.Errorf("%s; check %s with basic.auth.credentials.source=USER_INFO, or %s, and the account's rights", detail, userInfoKey, tokenKey))
	case status == http.StatusNotFound && reply.ErrorCode/100 == status:
		return fmt.Errorf("%w (%s)", ErrNotFound, detail)
	case status == http.StatusNotFound: // a wrong path, or a proxy with no route
		return connect.Fatal(fmt.Errorf("%w (%s); %s", ErrNotFound, detail, checkURL))
	case status == http.StatusConflict:
		return fmt.Errorf("%w: %s; change the subject's compatibility level, or use a new topic", ErrConflict, detail)
	case reply.ErrorCode == sr.ErrOperationNotPermitted.Code:
		return connect.Fatal(fmt.Errorf("%s; set the registry's mode to READWRITE, or set auto.register.schemas=false", detail))
	case status == http.StatusUnprocessableEntity || status == http.StatusRequestEntityTooLarge: // an invalid or oversized schema, or an invalid subject
		return errors.New(detail)
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented: // The registry's store failed, or it has no leader.
		return connect.Retriable(errors.New(detail))
	case status < http.StatusBadRequest:
		return connect.Fatal(fmt.Errorf("%s; set schema.registry.url to the address that it redirects to", detail))
	}
	return connect.Fatal(fmt.Errorf("%s; %s", detail, checkURL))
}
