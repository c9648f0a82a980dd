package route_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

func TestNoSchemaIsRegistered(t *testing.T) {
	var requests atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer registry.Close()
	avro := connect.Props{"value.converter": "AvroConverter", "value.converter.schema.registry.url": registry.URL}
	delegated := connect.Props{
		"value.converter": "BinaryDataConverter", "value.converter.delegate.converter.type": "AvroConverter",
		"value.converter.delegate.converter.type.schema.registry.url": registry.URL,
	}
	for _, converter := range []connect.Props{avro, delegated} {
		p := tabletest.New(t, tabletest.Unwrap.With(converter), avro)
		p.Create("orders", tabletest.Column(0, "id", "int"))
		if err := p.Table().CheckLatest(); err != nil || requests.Load() > 0 {
			t.Errorf("%s: %v, after %d requests", converter["value.converter"], err, requests.Load())
		}
	}
}

// envUser is a third party's transform that uses all that a task offers.
type envUser struct {
	env     *connect.TaskEnv
	call    connect.Caller
	applied *int
}

func (*envUser) Define(*connect.ConfigDef)       {}
func (u *envUser) UseCaller(call connect.Caller) { u.call = call }

func (u *envUser) UseEnv(env *connect.TaskEnv) {
	u.env = env
	env.Routes.Handle("status", http.NotFoundHandler())
}

func (u *envUser) Apply(*connect.Arena, *connect.Record) (bool, error) {
	defer u.env.Waiting("nothing")()
	u.env.Memory.Take(1)
	u.env.Metrics.Counter("seen_total", "").Add(1)
	u.env.WarnOnce("seen")
	return true, u.call("lookup", func(ctx context.Context) error {
		*u.applied++
		return ctx.Err()
	})
}

func TestATransformMayUseItsEnvironment(t *testing.T) {
	var applied int
	plugin := connect.TransformPlugin{
		PluginInfo: connect.PluginInfo{Class: "example.EnvUser"}, New: func() connect.Transform { return &envUser{applied: &applied} },
	}
	p := tabletest.New(t, tabletest.Unwrap.With(connect.Props{"transforms": "unwrap,own", "transforms.own.type": "EnvUser"}), nil, plugin)
	p.Create("orders", tabletest.Column(0, "id", "int"))
	if err := p.Table().CheckLatest(); err != nil || applied == 0 {
		t.Errorf("%v, after %d calls", err, applied)
	}
}
