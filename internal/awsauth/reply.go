package awsauth

import (
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// statusClientClosed is what MinIO and nginx answer to a request that broke off.
const statusClientClosed = 499

// Reply is a service's answer to a request that failed.
type Reply struct {
	// Status is the HTTP status, or 0 if no answer came.
	Status        int
	Code, Message string
}

type statusError interface {
	error
	HTTPStatusCode() int
}

// ReplyOf returns the answer that an error of the SDK holds, or the zero Reply.
func ReplyOf(err error) Reply {
	var reply Reply
	if answer, ok := errors.AsType[statusError](err); ok {
		reply.Status = answer.HTTPStatusCode()
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		reply.Code, reply.Message = answer.ErrorCode(), answer.ErrorMessage()
	}
	return reply
}

// IsThrottling reports whether the code asks the client to slow down.
func (r Reply) IsThrottling() bool {
	_, known := retry.DefaultThrottleErrorCodes[r.Code]
	return known
}

// IsRefusal reports whether the status says that the same request would fail again.
func (r Reply) IsRefusal() bool {
	switch r.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusTemporaryRedirect, statusClientClosed:
		return false
	case http.StatusNotImplemented:
		return true
	}
	return r.Status >= http.StatusMultipleChoices && r.Status < http.StatusInternalServerError
}
