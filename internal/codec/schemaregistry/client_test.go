package schemaregistry

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/connect"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRegistry(t *testing.T) *srfake.Registry {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	return registry
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newClient(t *testing.T, urls string, props connect.Props) *Client {
	t.Helper()
	var config Config
	check(t, connect.Parse(&config, connect.Props{urlKey: urls, "max.retries": "0"}.With(props)))
	client, err := NewClient(&config)
	check(t, err)
	return client
}

func TestARegisteredSchemaIsFoundInEveryWay(t *testing.T) {
	const subject, text = "orders-value", `"long"`
	ctx, client := t.Context(), newClient(t, newRegistry(t).URL(), nil)
	if _, err := client.Find(ctx, subject, text); !errors.Is(err, ErrNotFound) || connect.IsFatal(err) {
		t.Errorf("before it was registered, got %v", err)
	}
	_, err := client.Register(ctx, subject, `"int"`)
	check(t, err)
	id, err := client.Register(ctx, subject, text)
	check(t, err)

	if found, err := client.Find(ctx, subject, text); found != id || err != nil {
		t.Errorf("Find gave %d, %v, want %d", found, err, id)
	}
	if latest, err := client.Latest(ctx, subject); err != nil || latest.ID != id || latest.Text != text {
		t.Errorf("Latest gave %+v, %v", latest, err)
	}
	schema, err := client.ByID(ctx, "copied-value", id)
	check(t, err)
	if version, err := client.Version(ctx, subject, schema); schema.Text != text || version != 2 || err != nil {
		t.Errorf("ByID gave %s, in version %d: %v", schema.Text, version, err)
	}
}

func TestEachReferenceComesOnceAndBeforeItsUsers(t *testing.T) {
	registry := newRegistry(t)
	seed := func(name string, id int, references ...string) string {
		schema := sr.Schema{Schema: `{"type":"record","name":"` + name + `","fields":[]}`}
		for _, other := range references {
			schema.References = append(schema.References, sr.SchemaReference{Name: other, Subject: other, Version: 1})
		}
		registry.SeedSchema(name, 1, id, schema)
		return schema.Schema
	}
	want := []string{seed("Currency", 1), seed("Price", 2, "Currency"), seed("Tax", 3, "Currency")}
	seed("Order", 4, "Price", "Tax")
	schema, err := newClient(t, registry.URL(), nil).Latest(t.Context(), "Order")
	check(t, err)
	if !slices.Equal(schema.References, want) {
		t.Errorf("got %s, want %s", schema.References, want)
	}
}

func TestOnlyATransientErrorMovesToTheNextServer(t *testing.T) {
	for status, wantFailover := range map[int]bool{http.StatusServiceUnavailable: true, http.StatusUnauthorized: false} {
		var requests atomic.Int32
		failing := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(status)
		})
		working := newRegistry(t).URL()
		client := newClient(t, failing+","+working, nil)
		for range 2 {
			_, err := client.Register(t.Context(), "s", `"int"`)
			if (err == nil) != wantFailover || err != nil && !connect.IsFatal(err) {
				t.Errorf("after status %d, got %v", status, err)
			}
		}
		if wantFailover && (requests.Load() != 1 || !strings.HasSuffix(client.String(), working)) {
			t.Errorf("%d requests went to the failed server, and the client is at %s", requests.Load(), client)
		}
	}
}

func TestNormalizeReachesTheRegistry(t *testing.T) {
	registry := newRegistry(t).Handler()
	var normalized atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("normalize") == "true" {
			normalized.Add(1)
		}
		registry.ServeHTTP(w, r)
	})
	for _, setting := range []string{"false", "true"} {
		client := newClient(t, url, connect.Props{"normalize.schemas": setting})
		_, err := client.Register(t.Context(), "s", `"int"`)
		check(t, err)
		_, err = client.Find(t.Context(), "s", `"int"`)
		check(t, err)
	}
	if normalized.Load() != 2 {
		t.Errorf("%d requests asked for it, want the two of the second client", normalized.Load())
	}
}
