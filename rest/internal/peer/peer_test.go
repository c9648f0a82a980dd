package peer

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func serve(t *testing.T, handler http.HandlerFunc) (client *Client, url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client = NewClient(nil)
	t.Cleanup(client.Close)
	return client, server.URL + "/"
}

// Workers of other releases check these signatures. The wanted values come from openssl dgst -sha256 -hmac.
func TestSignaturesKeepTheirFormat(t *testing.T) {
	received := make(chan string, 1)
	client, url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- fmt.Sprintln(r.Method, r.RequestURI, string(body), r.Header.Get("X-Connect-Request-Signature-Algorithm"), r.Header.Get("X-Connect-Authorization"))
	})
	leader := cluster.Leader{URL: url, Key: &state.SessionKey{Key: []byte("key")}}
	if err := client.PutTasks(t.Context(), leader, "a/b", []connect.Props{{}}); err != nil {
		t.Fatal(err)
	}
	if got := <-received; got != "POST /connectors/a%2Fb/tasks [{}] HmacSHA256 IRbRkPToHqZaAquOgWn9v+oE6CXsuUsBgaAjpmxGQCY=\n" {
		t.Errorf("the leader gets %s", got)
	}
	if got := Proof([]byte("key"), "PUT", "/a?b", []byte("body")); got != "VIlfl0d9SawiepyJh1P8f44rV7GgMBGWEe62AjLyZBI=" {
		t.Errorf("the proof is %s", got)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	client, url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		}
	})
	if err := client.Fence(t.Context(), cluster.Leader{URL: url}, "c"); err == nil || !strings.Contains(err.Error(), "answered 307") {
		t.Errorf("got %v", err)
	}
}

func TestARelayTriesAgainWithTheNewestKey(t *testing.T) {
	client, url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(ProofHeader) != Proof([]byte("key 2"), r.Method, r.RequestURI, nil) {
			w.Header().Set(LocalOnlyHeader, "true")
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/own")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprint(w, "done")
	})
	var reads atomic.Int32
	relay := Relay{Client: client, SessionKey: func() []byte { return fmt.Append(nil, "key ", reads.Add(1)) }}
	answer, err := relay.Send(t.Context(), http.MethodGet, url, "/a?b", http.Header{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	answer.ServeHTTP(w, nil)
	if w.Code != http.StatusAccepted || w.Body.String() != "done" || w.Header().Get("Content-Type") != "text/own" {
		t.Errorf("the caller gets %d %v %s", w.Code, w.Header(), w.Body)
	}

	_, err = relay.Send(t.Context(), http.MethodGet, url, "/a?b", http.Header{}, nil)
	if err == nil || !strings.Contains(err.Error(), "does not know this one") || reads.Load() != 2+keyAttempts {
		t.Errorf("with keys that stay wrong, %d are tried, and the error is %v", reads.Load()-2, err)
	}
}
