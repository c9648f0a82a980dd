package apply

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
)

func awaitFake(t *testing.T, worker http.HandlerFunc) error {
	server := httptest.NewServer(worker)
	defer server.Close()
	api, err := restclient.New(server.URL, restclient.DefaultPolicy())
	if err == nil {
		_, err = consoleclient.Client{API: api}.AwaitWorker(t.Context(), time.Minute, io.Discard)
	}
	return err
}

func TestAStartingWorkerIsAwaited(t *testing.T) {
	var calls atomic.Int32
	err := awaitFake(t, func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = io.WriteString(w, "{}")
		}
	})
	if err != nil || calls.Load() != 3 {
		t.Errorf("%d calls end in %v", calls.Load(), err)
	}
}

func TestAnotherKindOfServerIsNamed(t *testing.T) {
	for root, want := range map[string]string{
		`{"version": "3.7.1", "commit": "e2494e6ffb89f828"}`:     "is Java's Kafka Connect 3.7.1",
		`{"version": "4.3.1", "commit": "millrace-0.1-228213e"}`: "too old for this command",
		"<html>": "does not answer as a worker does",
	} {
		err := awaitFake(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, root)
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", root, err)
		}
	}
}
