package connect

import "context"

// ServiceUser is a converter or transform that sends requests to a service, such as a schema registry.
type ServiceUser interface {
	// UseCaller is called once, before the first record.
	UseCaller(call Caller)
}

// Caller runs one request of a [ServiceUser], and returns the request's error. ctx ends when the task is asked
// to stop. If the request takes more than a few seconds, the task's status says that service has not answered.
//
// A source converts several batches at once. A request starts only when all earlier batches are
// converted, so the service gets its requests in the order of the records.
type Caller func(service string, request func(ctx context.Context) error) error
