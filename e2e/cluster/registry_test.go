//go:build servers

package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func avroValues(url string, more ...string) []string {
	return append([]string{"value.converter", "AvroConverter", "value.converter.schema.registry.url", url}, more...)
}

func versionedCounter(url string, more ...string) []string {
	return avroValues(url, append([]string{"transforms", "v", "transforms.v.type", "Versioned", "pause.ms", "0"}, more...)...)
}

// unsteadyRegistry serves a registry under /up. Under /hung, /down and /locked it does so only once it is mended.
type unsteadyRegistry struct {
	*httptest.Server
	mended chan struct{}
	// abandoned counts the hung requests whose client has gone.
	abandoned atomic.Int32
}

func startUnsteadyRegistry(t *testing.T) *unsteadyRegistry {
	fake, u := srfake.New(), &unsteadyRegistry{mended: make(chan struct{})}
	t.Cleanup(fake.Close)
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mode, _, _ := strings.Cut(r.URL.Path[1:], "/")
		select {
		case <-u.mended:
		default:
			if status := map[string]int{"down": http.StatusServiceUnavailable, "locked": http.StatusUnauthorized}[mode]; status != 0 {
				w.WriteHeader(status)
				return
			}
		}
		if mode == "hung" && r.Method == http.MethodGet { // the server notices that a client has gone only if no body is left to read
			select {
			case <-u.mended:
			case <-t.Context().Done():
			case <-r.Context().Done():
				u.abandoned.Add(1)
			}
		}
		http.StripPrefix("/"+mode, fake.Handler()).ServeHTTP(w, r)
	}))
	t.Cleanup(u.Close)
	return u
}

func (r taskRig) registryOutage(t *testing.T) {
	registry := startUnsteadyRegistry(t)
	tolerant := []string{"errors.tolerance", "all", "value.converter.retries.wait.ms", "10", "errors.retry.delay.max.ms", "100", "count", "3",
		"value.converter.http.read.timeout.ms", beyondPatience}
	written := addCounter(t, r.Worker, versionedCounter(registry.URL+"/up", tolerant...)...)
	testenv.Kafka(t).AwaitRecords(t, written, 3)

	down := addCounter(t, r.Worker, versionedCounter(registry.URL+"/down", tolerant...)...)
	locked := addCounter(t, r.Worker, versionedCounter(registry.URL+"/locked", tolerant...)...)
	hung, lines := addFileSink(t, r.Worker, written, avroValues(registry.URL+"/hung", tolerant...)...)
	stopped, _ := addFileSink(t, r.Worker, written, avroValues(registry.URL+"/hung", tolerant...)...)
	check(t, lacks("the trace", awaitState(t, r.Worker, locked, "FAILED"), "status 401", "basic.auth.user.info"))
	testenv.Eventually(t, func() error { return lacks("the trace", awaitState(t, r.Worker, down, "RESTARTING"), "status 503") })
	for _, name := range []string{hung, stopped} {
		check(t, lacks("the trace", awaitState(t, r.Worker, name, "RESTARTING"), registry.URL, "has not answered"))
	}

	r.Do(t, http.MethodDelete, "/connectors/"+stopped, nil)
	testenv.Eventually(t, func() error { return differ("the abandoned requests", registry.abandoned.Load(), 1) })
	check(t, differ("the late stops", strings.Count(r.Log(), `not committed" connector=`+stopped+" "), 0))

	close(registry.mended)
	awaitValues(t, lines, "0:0", "0:1", "0:2")
	testenv.Kafka(t).AwaitRecords(t, down, 3)
	for _, name := range []string{hung, down} {
		check(t, differ("the trace", awaitState(t, r.Worker, name, "RUNNING"), ""))
	}
}

func (r taskRig) registryOrder(t *testing.T) {
	const versions = 8
	registry := srfake.New()
	defer registry.Close()
	name := addCounter(t, r.Worker, versionedCounter(registry.URL(), "count", fmt.Sprint(versions))...)
	testenv.Kafka(t).AwaitRecords(t, name, versions)
	for version := 1; version <= versions; version++ {
		stored, _ := registry.GetSchema(name+"-value", version)
		check(t, lacks("the schema", stored.Schema.Schema, fmt.Sprint(`"connect.version":`, version)))
	}
}
