package access

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// These addresses appear only in requests that are built in memory.
const (
	javaWorker     = "192.0.2.1"
	millraceWorker = "192.0.2.2"
	otherMachine   = "192.0.2.3"
)

type fakeGroup struct {
	key        *state.SessionKey
	signs      bool
	generation int32
	members    []cluster.Member
	err        error
}

func newGroup() *fakeGroup {
	return &fakeGroup{
		key: &state.SessionKey{Key: []byte("key")}, signs: true,
		members: []cluster.Member{{URL: "http://" + javaWorker + ":8083/"}, {URL: "http://" + millraceWorker + ":8083/", Signs: true}},
	}
}

func (g *fakeGroup) SessionKey() []byte { return g.key.Key }

func (g *fakeGroup) SigningKey(context.Context) (*state.SessionKey, bool, error) {
	return g.key, g.signs, nil
}

func (g *fakeGroup) Generation() int32 { return g.generation }

func (g *fakeGroup) Members(context.Context) ([]cluster.Member, error) { return g.members, g.err }

func newGuard(t *testing.T, props connect.Props, group Group) (*Guard, *strings.Builder) {
	t.Helper()
	config := &Config{LocalOnly: true}
	if err := connect.Parse(config, props); err != nil {
		t.Fatal(err)
	}
	log := &strings.Builder{}
	return NewGuard(config, group, "this.worker:8083", logging.New(slog.NewTextHandler(log, nil), "INFO")), log
}

func newRequest(t *testing.T, from, uri string, headers map[string]string) *web.Request {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPut, uri, nil)
	r.Host, r.RemoteAddr = "this.worker:8083", from+":1234"
	for name, value := range headers {
		r.Header.Set(name, value)
	}
	return &web.Request{Request: r, RawBody: []byte("body")}
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loginProps(t *testing.T, accounts string) connect.Props {
	t.Helper()
	const section = `KafkaConnect { PropertyFileLoginModule required file="%s"; };`
	jaas := fmt.Sprintf("// "+section+"\n"+section, "commented out", save(t, accounts))
	return connect.Props{extensionsKey: basicAuth, LoginConfigKey: save(t, jaas)}
}

func TestALocalWorkerLetsInTheWorkersOfItsGroup(t *testing.T) {
	guard, _ := newGuard(t, nil, newGroup())
	const uri = "/connectors?forward=true"
	proof := func(key, uri, body string) map[string]string {
		return map[string]string{peer.ProofHeader: peer.Proof([]byte(key), http.MethodPut, uri, []byte(body))}
	}
	byAnotherName := newRequest(t, javaWorker, uri, nil)
	byAnotherName.Host = "other.name"
	for name, c := range map[string]struct {
		request *web.Request
		want    web.Role
	}{
		"a proof":                           {newRequest(t, otherMachine, uri, proof("key", uri, "body")), web.Anonymous},
		"a proof with another key":          {newRequest(t, otherMachine, uri, proof("old", uri, "body")), web.NonLocal},
		"the proof of another path":         {newRequest(t, otherMachine, uri, proof("key", "/", "body")), web.NonLocal},
		"the proof of another body":         {newRequest(t, otherMachine, uri, proof("key", uri, "")), web.NonLocal},
		"a Java worker":                     {newRequest(t, javaWorker, uri, nil), web.Anonymous},
		"its machine, not forwarding":       {newRequest(t, javaWorker, "/connectors", nil), web.NonLocal},
		"a proxy on its machine":            {newRequest(t, javaWorker, uri, map[string]string{"Via": "proxy"}), web.NonLocal},
		"its machine, by another name":      {byAnotherName, web.NonLocal},
		"a Millrace worker without a proof": {newRequest(t, millraceWorker, uri, nil), web.NonLocal},
		"another machine":                   {newRequest(t, otherMachine, uri, nil), web.NonLocal},
	} {
		guard.Identify(c.request)
		if c.request.Role != c.want {
			t.Errorf("%s has role %d, want %d", name, c.request.Role, c.want)
		}
	}
}

func TestAJavaWorkerIsForgottenWhenTheGroupChanges(t *testing.T) {
	for name, change := range map[string]func(*fakeGroup){
		"it has left":           func(g *fakeGroup) { g.members = nil },
		"Kafka does not answer": func(g *fakeGroup) { g.err = errors.New("no broker") },
	} {
		group := newGroup()
		guard, _ := newGuard(t, nil, group)
		r := newRequest(t, javaWorker, "/", nil)
		before := guard.isUnsignedWorker(r)
		change(group)
		group.generation++
		if after := guard.isUnsignedWorker(r); !before || after {
			t.Errorf("%s: it is let in before: %t, and after: %t", name, before, after)
		}
	}
}

func TestAnInternalRouteChecksConnectsSignature(t *testing.T) {
	signed := func(key, algorithm string) map[string]string {
		signature := base64.StdEncoding.EncodeToString(peer.Sign([]byte(key), []byte("body")))
		return map[string]string{peer.SignatureHeader: signature, peer.AlgorithmHeader: algorithm}
	}
	noKeyYet, unsigned := &fakeGroup{signs: true}, newGroup()
	unsigned.signs = false
	for name, c := range map[string]struct {
		group   *fakeGroup
		from    string
		headers map[string]string
		want    int
	}{
		"signed":                                {newGroup(), otherMachine, signed("key", "HmacSHA256"), 204},
		"another key":                           {newGroup(), otherMachine, signed("old", "HmacSHA256"), 403},
		"another algorithm":                     {newGroup(), otherMachine, signed("key", "HmacMD5"), 400},
		"no signature":                          {newGroup(), javaWorker, nil, 403},
		"no key yet":                            {noKeyYet, otherMachine, signed("", "HmacSHA256"), 503},
		"a member of a group without keys":      {unsigned, javaWorker, nil, 204},
		"no member of a group that has no keys": {unsigned, otherMachine, signed("key", "HmacSHA256"), 403},
	} {
		guard, _ := newGuard(t, nil, c.group)
		r := newRequest(t, c.from, "/connectors/c/fence", c.headers)
		guard.Identify(r)
		reply, err := guard.Signed(func(*web.Request) (web.Reply, error) { return web.Reply{Status: 204}, nil })(r)
		if refusal, ok := errors.AsType[*web.Error](err); ok {
			reply = refusal.Reply()
		}
		if reply.Status != c.want {
			t.Errorf("%s: got %d, %v; want %d", name, reply.Status, err, c.want)
		}
	}
}

func TestALoginDecidesTheRoleAndWhatTheLogShows(t *testing.T) {
	props := loginProps(t, "ann=hush-ann \nbob=hush-bob\n").With(connect.Props{readersKey: "bob"})
	for _, c := range []struct {
		user, password string
		role           web.Role
		logged         string
	}{
		{"ann", "hush-ann", web.Admin, "ann"},
		{"bob", "hush-bob", web.Reader, "bob"},
		{"ann", "hush-bob", web.Unauthenticated, "ann"},
		{"eve", "guess", web.Unauthenticated, "eve"},
		{"", "", web.Unauthenticated, "(none)"},
		{"hush-ann", "ann", web.Unauthenticated, "[hidden]"},
		{"a-token", "", web.Unauthenticated, "[hidden]"},
	} {
		guard, log := newGuard(t, props, newGroup())
		r := newRequest(t, "127.0.0.1", "/", nil)
		r.SetBasicAuth(c.user, c.password)
		guard.Identify(r)
		guard.Audit(r, http.StatusUnauthorized)
		if r.Role != c.role || !strings.Contains(log.String(), " user="+c.logged+" ") {
			t.Errorf("%+v: the role is %d, and the log has %s", c, r.Role, log)
		}
	}
}

func TestALoginThatCannotWorkIsRefused(t *testing.T) {
	login := loginProps(t, "ann=hush")
	for want, props := range map[string]connect.Props{
		"cannot load com.example.Own":          {extensionsKey: "com.example.Own"},
		"nobody logs in":                       {readersKey: "bob"},
		"needs the path of a JAAS file":        {extensionsKey: basicAuth},
		"needs the section KafkaConnect":       login.With(connect.Props{LoginConfigKey: save(t, "KafkaClient {};")}),
		"must hold at least one line":          loginProps(t, "# nobody"),
		"is not a properties file":             loginProps(t, `ann=hush\u1`),
		`has no user "bbo"`:                    login.With(connect.Props{readersKey: "bbo"}),
		"with basic auth it must be sessioned": login.With(connect.Props{"connect.protocol": "eager"}),
	} {
		if err := connect.Parse(&Config{}, props); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyANetworkListenerWithNoProtectionIsExposed(t *testing.T) {
	network, loopback := &net.TCPAddr{IP: net.IPv4zero}, &net.TCPAddr{IP: net.IPv6loopback}
	withLogin := &Config{accounts: accounts{passwords: connect.Props{"ann": "hush"}}}
	if open := new(Config); !open.Exposes(network) || open.Exposes(loopback) || withLogin.Exposes(network) || (&Config{LocalOnly: true}).Exposes(network) {
		t.Error("a listener is misjudged")
	}
}

func TestOnlyAListedOriginMayMakeChanges(t *testing.T) {
	for _, c := range []struct {
		allowed, method string
		status          int
		allowHeader     string
	}{
		{"", http.MethodGet, 204, ""},
		{"https://other.example", http.MethodPost, 403, ""},
		{"https://ui.example", http.MethodPost, 204, "https://ui.example"},
		{"*", http.MethodOptions, 200, "https://ui.example"},
	} {
		guard, _ := newGuard(t, connect.Props{"access.control.allow.origin": c.allowed}, newGroup())
		r := newRequest(t, "127.0.0.1", "/", map[string]string{"Origin": "https://ui.example"})
		r.Method = c.method
		w := httptest.NewRecorder()
		guard.CheckOrigin(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })).ServeHTTP(w, r.Request)
		if w.Code != c.status || w.Header().Get("Access-Control-Allow-Origin") != c.allowHeader {
			t.Errorf("%+v: got %d %v", c, w.Code, w.Header())
		}
	}
}
