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

// faultyRegistry serves a registry under /up. Under /hung, /down and /locked it does so only once it is repaired.
type faultyRegistry struct {
	*httptest.Server
	repaired chan struct{}
	// abandoned counts the hung requests whose client has gone.
	abandoned atomic.Int32
}

func startFaultyRegistry(t *testing.T) *faultyRegistry {
	fake, u := srfake.New(), &faultyRegistry{repaired: make(chan struct{})}
	t.Cleanup(fake.Close)
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mode, _, _ := strings.Cut(r.URL.Path[1:], "/")
		select {
		case <-u.repaired:
		default:
			if status := map[string]int{"down": http.StatusServiceUnavailable, "locked": http.StatusUnauthorized}[mode]; status != 0 {
				w.WriteHeader(status)
				return
			}
		}
		if mode == "hung" && r.Method == http.MethodGet { // Only without a body to read does the server notice that a client has gone.
			select {
			case <-u.repaired:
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

func (w sharedWorker) registryOutage(t *testing.T) {
	registry := startFaultyRegistry(t)
	tolerant := []string{"errors.tolerance", "all", "value.converter.retries.wait.ms", "10", "errors.retry.delay.max.ms", "100", "count", "3",
		"value.converter.http.read.timeout.ms", endlessTimeout}
	written := addCounter(t, w.Worker, versionedCounter(registry.URL+"/up", tolerant...)...)
	testenv.Kafka(t).AwaitRecords(t, written, 3)

	down := addCounter(t, w.Worker, versionedCounter(registry.URL+"/down", tolerant...)...)
	locked := addCounter(t, w.Worker, versionedCounter(registry.URL+"/locked", tolerant...)...)
	hung, lines := addFileSink(t, w.Worker, written, avroValues(registry.URL+"/hung", tolerant...)...)
	stopped, _ := addFileSink(t, w.Worker, written, avroValues(registry.URL+"/hung", tolerant...)...)
	check(t, lacks("the trace", awaitState(t, w.Worker, locked, "FAILED"), "status 401", "basic.auth.user.info"))
	testenv.Eventually(t, func() error { return lacks("the trace", awaitState(t, w.Worker, down, "RESTARTING"), "status 503") })
	for _, name := range []string{hung, stopped} {
		check(t, lacks("the trace", awaitState(t, w.Worker, name, "RESTARTING"), registry.URL, "has not answered"))
	}

	w.Do(t, http.MethodDelete, "/connectors/"+stopped, nil)
	testenv.Eventually(t, func() error { return differ("the abandoned requests", registry.abandoned.Load(), 1) })
	check(t, differ("the late stops", strings.Count(w.Log(), `not committed" connector=`+stopped+" "), 0))

	close(registry.repaired)
	awaitValues(t, lines, "0:0", "0:1", "0:2")
	testenv.Kafka(t).AwaitRecords(t, down, 3)
	for _, name := range []string{hung, down} {
		check(t, differ("the trace", awaitState(t, w.Worker, name, "RUNNING"), ""))
	}
}

func (w sharedWorker) registryOrder(t *testing.T) {
	const versions = 8
	registry := srfake.New()
	defer registry.Close()
	name := addCounter(t, w.Worker, versionedCounter(registry.URL(), "count", fmt.Sprint(versions))...)
	testenv.Kafka(t).AwaitRecords(t, name, versions)
	for version := 1; version <= versions; version++ {
		stored, _ := registry.GetSchema(name+"-value", version)
		check(t, lacks("the schema", stored.Schema.Schema, fmt.Sprint(`"connect.version":`, version)))
	}
}
