package catalogconfig_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
)

var someTable = iceberg.Name{Namespace: "a.b c", Table: "x/y+z"}

// journal notes what a test's servers were asked.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) note(values ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, strings.TrimSpace(fmt.Sprintln(values...)))
}

func (j *journal) expect(t *testing.T, want ...string) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Equal(j.lines, want) {
		t.Errorf("got  %q\nwant %q", j.lines, want)
	}
	j.lines = nil
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// tableJSON is a reply that has a table, and further members.
func tableJSON(t *testing.T, more string) string {
	definition := orders
	definition.Location = "s3://lake/t"
	m, err := iceberg.NewMetadata(definition, time.Now())
	if err != nil {
		t.Error(err)
	}
	text, _ := m.MarshalJSON()
	return fmt.Sprintf(`{"metadata": %s, %s}`, text, cmp.Or(more, `"config": {}`))
}

func TestRequestsFollowTheCatalogsProperties(t *testing.T) {
	var asked journal
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.note(r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Own"), r.Header.Get("X-Realm"))
		fmt.Fprint(w, tableJSON(t, `"defaults": {"header.X-Own": "default", "header.X-Realm": "r"}, "overrides": {"prefix": "arn%3Ab/c"}`))
	})
	for login, header := range map[string]string{
		"token=t": "Bearer t", "rest.auth.type=basic | rest.auth.basic.username=u | rest.auth.basic.password=p": "Basic dTpw", "rest.auth.type=none | token=t": "",
	} {
		c, err := tryOpen(t, settingsOf("type=rest | uri="+url+"/api/ | warehouse=s3://w&x | prefix=mine | header.X-Own=own | "+login))
		check(t, err)
		_, _, err = c.LoadTable(t.Context(), someTable)
		check(t, err)
		asked.expect(t, "/api/v1/config?warehouse=s3%3A%2F%2Fw%26x "+header+" own", "/api/v1/arn%3Ab/c/namespaces/a%1Fb%20c/tables/x%2Fy%2Bz "+header+" own r")
	}
}

func TestTokensAreRenewed(t *testing.T) {
	var asked journal
	var issued, oldest, lifetime atomic.Int64
	lifetime.Store(3600)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/oauth/tokens" {
			asked.note(r.Header.Get("Authorization"))
			if r.Header.Get("Authorization") < fmt.Sprint("Bearer ", oldest.Load()) {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, tableJSON(t, ""))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("client_secret") != "s:1" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, r.FormValue("client_secret"))
			return
		}
		asked.note(r.FormValue("grant_type"), r.FormValue("client_id"), r.FormValue("scope"), r.FormValue("audience"))
		fmt.Fprintf(w, `{"access_token": "%d", "token_type": "bearer", "expires_in": %d}`, issued.Add(1), lifetime.Load())
	})
	const login = "client_credentials id catalog lake"
	c, err := tryOpen(t, settingsOf("type=rest | uri="+url+" | credential=id:s:1 | audience=lake"))
	check(t, err)
	load := func() {
		_, _, err := c.LoadTable(t.Context(), someTable)
		check(t, err)
	}
	load()
	asked.expect(t, login, "Bearer 1", "Bearer 1")

	oldest.Store(2) // The catalog revokes the token, and the next one is about to expire at once.
	lifetime.Store(1)
	load()
	load()
	asked.expect(t, "Bearer 1", login, "Bearer 2", login, "Bearer 3")

	_, err = tryOpen(t, settingsOf("type=rest | uri="+url+" | credential=id:hunter2"))
	if text := fmt.Sprint(err); connect.IsRetriable(err) || !strings.Contains(text, "iceberg.catalog.credential") || strings.Contains(text, "hunter2") {
		t.Errorf("a wrong secret gives %v", err)
	}
}

func TestSignaturesCoverWhatArrives(t *testing.T) {
	awstest.ClearSettings(t)
	var asked journal
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		digest := sha256.Sum256(body)
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		again := r.Clone(r.Context())
		again.Header.Del("Accept-Encoding")
		err := v4.NewSigner().SignHTTP(r.Context(), aws.Credentials{AccessKeyID: "key", SecretAccessKey: "secret"}, again, hex.EncodeToString(digest[:]), "glue", "eu-west-1", at)
		asked.note(err, again.Header.Get("Authorization") == r.Header.Get("Authorization"), r.Header.Get("Original-Authorization"))
		fmt.Fprint(w, tableJSON(t, ""))
	})
	c, err := tryOpen(t, settingsOf("type=rest | uri="+url+" | warehouse=1:a/b | token=t | rest.auth.type=sigv4 | rest.signing-name=glue | "+
		"client.region=eu-west-1 | rest.access-key-id=key | rest.secret-access-key=secret"))
	check(t, err)
	check(t, addColumn(t, c, someTable, "paid"))
	asked.expect(t, "<nil> true Bearer t", "<nil> true Bearer t")
}

func TestRepliesToACommit(t *testing.T) {
	const refusal = `{"error": {"type": "SomeException", "message": "some text"}}`
	for _, test := range []struct {
		status    int
		body      string
		is        error
		retriable bool
		text      string
	}{
		{409, refusal, iceberg.ErrConflict, false, "some text"},
		{404, refusal, iceberg.ErrNoSuchTable, false, ""},
		{404, "<html>", nil, false, "check iceberg.catalog.uri"},
		{500, refusal, iceberg.ErrUnknownOutcome, true, "some text"},
		{504, "<html>", iceberg.ErrUnknownOutcome, true, "504"},
		{200, "<html>", iceberg.ErrUnknownOutcome, true, "check iceberg.catalog.uri"},
		{200, "{}", iceberg.ErrUnknownOutcome, true, "metadata"},
		{429, "", nil, true, "429"},
		{403, refusal, nil, false, "grant"},
		{401, "", nil, false, "iceberg.catalog.token"},
		{307, "", nil, false, "check iceberg.catalog.uri"},
	} {
		var asked journal
		c, err := tryOpen(t, settingsOf("type=rest | uri="+serve(t, func(w http.ResponseWriter, r *http.Request) {
			asked.note(r.Method)
			if r.Method == http.MethodGet {
				fmt.Fprint(w, "{}")
				return
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})))
		check(t, err)
		err = addColumn(t, c, someTable, "paid")
		for _, kind := range []error{iceberg.ErrConflict, iceberg.ErrNoSuchTable, iceberg.ErrUnknownOutcome} {
			if errors.Is(err, kind) != errors.Is(test.is, kind) || connect.IsRetriable(err) != test.retriable || !strings.Contains(fmt.Sprint(err), test.text) {
				t.Errorf("%d %s gives %v", test.status, test.body, err)
			}
		}
		asked.expect(t, "GET", "POST")
	}
}
