package route

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
)

var (
	errNoService = errors.New("a converter may not call a service outside a task")
	errNoLog     = errors.New("a plugin may not open a Kafka topic outside a task")
)

func prepareTransform(ctx context.Context, connector string) func(plugin any) {
	return prepare(connector, func(_ string, request func(context.Context) error) error { return request(ctx) })
}

func prepareConverter(connector string) func(plugin any) {
	return prepare(connector, func(string, func(context.Context) error) error { return errNoService })
}

// prepare gives a plugin what a task would, so that one which uses its environment runs here too.
func prepare(connector string, call connect.Caller) func(plugin any) {
	return func(plugin any) {
		if user, ok := plugin.(connect.EnvUser); ok {
			user.UseEnv(Env(connector))
		}
		if user, ok := plugin.(connect.ServiceUser); ok {
			user.UseCaller(call)
		}
	}
}

// Env returns an environment for a plugin that runs outside a worker. It opens no topic.
func Env(connector string) *connect.TaskEnv {
	return &connect.TaskEnv{
		Connector: connector, Logger: slog.New(slog.DiscardHandler), Memory: connect.NewBudget(math.MaxInt64),
		Metrics: noTask{}, Logs: noTask{}, Routes: noTask{},
	}
}

// noTask stands in for the services of a task. It discards metrics and routes.
type noTask struct{}

func (noTask) Counter(string, string, ...string) connect.Counter { return noTask{} }
func (noTask) Gauge(string, string, ...string) connect.Gauge     { return noTask{} }
func (noTask) Add(float64)                                       {}
func (noTask) Set(float64)                                       {}
func (noTask) Handle(string, http.Handler)                       {}

func (noTask) OpenLog(context.Context, connect.LogConfig) (connect.Log, error) { return nil, errNoLog }
