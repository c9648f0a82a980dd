package converters

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-cdc/millrace/connect"
)

func TestOnlyAnErrorAboutTheSchemaIsTheRecordsFault(t *testing.T) {
	for want, codes := range map[string][]int{
		"transient": {408, 42901, 500, 50001, 50002, 50003, 50004, 502, 503, 504},
		"fatal":     {200, 307, 400, 401, 40101, 40301, 404, 405, 415, 42205, 501},
		"record":    {40401, 40403, 409, 40901, 413, 42201, 42208, 42209},
	} {
		for _, code := range codes {
			status := code
			if code > 999 {
				status /= 100
			}
			server := registryBehind(t, func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(status)
				fmt.Fprintf(w, `{"error_code":%d,"message":"no"}`, code)
				return true
			})
			server.Start()
			_, _, err := newAvro(t, server.URL, connect.Props{"max.retries": "0"}).Encode(nil, "t", orderSchema, order(connect.Value{}))
			if err == nil || connect.IsRetriable(err) != (want == "transient") || connect.IsFatal(err) != (want == "fatal") {
				t.Errorf("%d should be %s, got %#v", code, want, err)
			}
		}
	}
}

func TestASubjectThatAnotherClientHasJustCreated(t *testing.T) {
	for _, otherHasOurSchema := range []bool{true, false} {
		registry, raced := startRegistry(t).Handler(), new(atomic.Bool)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if raced.Swap(true) {
				registry.ServeHTTP(w, r)
				return
			}
			if otherHasOurSchema {
				registry.ServeHTTP(httptest.NewRecorder(), r)
			}
			http.Error(w, `{"error_code":409,"message":"already exists"}`, http.StatusConflict)
		}))
		wantText(t, writeOrder(newAvro(t, server.URL, nil)), firstOrder)
		server.Close()
	}
}

func TestAnIncompatibleSchemaNamesTheRemedy(t *testing.T) {
	server := registryBehind(t, func(w http.ResponseWriter, r *http.Request) bool {
		registers := strings.HasSuffix(r.URL.Path, "/versions")
		if registers {
			http.Error(w, `{"error_code":409,"message":"incompatible"}`, http.StatusConflict)
		}
		return registers
	})
	server.Start()
	wantText(t, writeOrder(newAvro(t, server.URL, nil)), "incompatible; change the subject's compatibility level")
}

func TestASchemaInAnotherContext(t *testing.T) {
	registry := startRegistry(t)
	// Each context counts from 1, so the id alone would find another schema.
	registry.SeedSchema("other-value", 1, 2, sr.Schema{Schema: `"int"`})
	registry.SeedSchema("money", 1, 1, sr.Schema{Schema: `{"type":"enum","name":"Currency","symbols":["USD","GBP"]}`})
	registry.SeedSchema(":.east:money", 1, 1, sr.Schema{Schema: `{"type":"enum","name":"Currency","symbols":["EUR","CNY"]}`})
	registry.SeedSchema(":.east:t-value", 3, 2, sr.Schema{
		Schema:     `{"type":"record","name":"Price","fields":[{"name":"in","type":"Currency"}]}`,
		References: []sr.SchemaReference{{Name: "Currency", Subject: "money", Version: 1}},
	})
	data := []byte("\x00\x00\x00\x00\x02\x02")
	for _, url := range []string{registry.URL(), registry.URL() + "/contexts/.east"} {
		c := newAvro(t, url, nil)
		wantText(t, decodeJSON(c, "t", data), `{"in":"CNY"}`)
		if schema, _, err := c.Decode(&connect.Arena{}, "t", data); err != nil || schema.Version != 3 {
			t.Errorf("%s: got %+v, %v, want version 3", url, schema, err)
		}
	}
}

func TestARequestEndsWithItsTask(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	server := registryBehind(t, func(http.ResponseWriter, *http.Request) bool {
		stop()
		<-t.Context().Done()
		return true
	})
	server.Start()
	c := newConverter(t, binaryDataClass, connect.Props{delegateKey: avroClass, delegateKey + ".schema.registry.url": server.URL})
	c.(connect.ServiceUser).UseCaller(func(_ string, request func(context.Context) error) error { return request(ctx) })
	if _, _, err := c.Encode(nil, "t", orderSchema, order(connect.Value{})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
