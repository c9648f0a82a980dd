//go:build servers

package cluster

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// secureCluster is two workers that reach Kafka over SASL_SSL and each other over HTTPS, and want a login.
type secureCluster struct {
	workers   []*testenv.Worker
	addresses []string
	client    *http.Client
}

func startSecureCluster(t *testing.T) *secureCluster {
	t.Helper()
	kafka, dir := testenv.StartSecureKafka(t, nil), t.TempDir()
	accounts := writeFile(t, dir, "accounts", "admin: hush-admin \r\nviewer=hush-viewer\r\n")
	jaas := writeFile(t, dir, "jaas", fmt.Sprintf("// Connect's own\r\nKafkaConnect {\r\n"+
		"  org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required\r\n  file=%q;\r\n};\r\n", accounts))
	trusted := testcert.File(t, kafka.Authority.ChainPEM())
	group := groupOn(kafka.KafkaServer, "bootstrap.servers", kafka.Listeners["SASL_SSL"], "rest.advertised.listener", "https",
		"rest.extension.classes", "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension", "millrace.rest.readonly.users", "viewer",
		"listeners.https.ssl.keystore.location", kafka.Authority.Issue(t, testcert.Request{Name: "worker", Hosts: []string{"127.0.0.1"}}).PEMStore(t),
		"listeners.https.ssl.truststore.location", trusted, "access.control.allow.origin", "https://ui.example")
	for _, prefix := range []string{"", "producer.", "consumer."} {
		group = with(group, prefix+"security.protocol", "SASL_SSL", prefix+"sasl.mechanism", "SCRAM-SHA-512",
			prefix+"sasl.jaas.config", testenv.KafkaJAAS, prefix+"ssl.truststore.location", trusted)
	}
	roots := x509.NewCertPool()
	roots.AddCert(kafka.Authority.Chain[0])
	c := &secureCluster{client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	for range 2 {
		address := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
		w := startWorker(t, with(group, "listeners", "https://"+address), "KAFKA_OPTS=-Djava.security.auth.login.config="+jaas)
		c.workers = append(c.workers, w)
		c.addresses = append(c.addresses, address)
		w.ID = address
		w.REST = c.as("admin:hush-admin", len(c.workers)-1)
	}
	return c
}

func (c *secureCluster) as(login string, worker int) servers.REST {
	return servers.REST{URL: "https://" + login + "@" + c.addresses[worker], Client: c.client}
}

func TestAClusterWithTLSAndLogins(t *testing.T) {
	t.Parallel()
	c := startSecureCluster(t)
	leader, follower := c.workers[0], c.workers[1]
	// Of two connectors one runs on the follower, which must sign its task configs.
	source := addCounter(t, follower, "count", "1", "phrase", "hush-phrase")
	sink, lines := addFileSink(t, follower, source)
	awaitSpread(t, map[*testenv.Worker]int{leader: 1, follower: 1}, source, sink)
	awaitValues(t, lines, "hush-phrase:0")

	t.Run("roles", func(t *testing.T) { c.checkRoles(t, "/connectors/"+source) })
	t.Run("malformed and oversized requests", func(t *testing.T) { c.checkRawRequests(t, "/connectors/"+source) })
	t.Run("a command logs in from a variable", func(t *testing.T) {
		for login, want := range map[string]string{"admin:hush-admin": "can run 2 of 2", "viewer:hush-viewer": "not checked: phrase", "": "MILLRACE_LOGIN"} {
			command := exec.CommandContext(t.Context(), program(t), "check", leader.URL)
			command.Env = append(command.Environ(), "MILLRACE_LOGIN="+login)
			out, _ := command.CombinedOutput()
			check(t, lacks("millrace check", string(out), want))
		}
	})
	t.Run("the log names who changed what, and refused logins", func(t *testing.T) {
		follower.Call(t, http.MethodDelete, "/connectors/"+sink, nil, nil)
		follower.AwaitLog(t, "user=admin address=127.0.0.1 connector="+sink+` action="DELETE /connectors/`+sink+`" status=204`)
		check(t, lacks("the log", follower.Log(), `msg="a login was refused" user=admin address=127.0.0.1 connector="" action="GET /" status=401`,
			"user=viewer address=127.0.0.1 connector="+source+` action="DELETE`))
		check(t, differ("the leader's lines of that change", strings.Count(leader.Log(), "DELETE"), 0))
	})
	for _, w := range c.workers {
		if log := w.Log(); strings.Contains(log, "hush-") || strings.Contains(log, "s3cret") {
			t.Errorf("a secret has reached the log: %s", log)
		}
	}
}

func (c *secureCluster) checkRoles(t *testing.T, connector string) {
	const viewer = "viewer:hush-viewer"
	for _, r := range []struct {
		login, method, path string
		want                int
	}{
		{"", "GET", "/health", 200}, {"", "GET", "/connectors", 401}, {"", "GET", "/metrics", 401}, {"admin:", "GET", "/", 401},
		{"admin:hush-viewer", "GET", "/", 401}, {"nobody:", "GET", "/", 401}, {"hush-admin:admin", "GET", "/", 401}, {"", "PUT", connector + "/pause", 401},
		{viewer, "GET", "/metrics", 200}, {viewer, "GET", connector + "/status", 200}, {viewer, "GET", connector + "/offsets", 200},
		{viewer, "GET", connector, 200}, {viewer, "GET", connector + "/config", 200}, {viewer, "GET", connector + "/tasks", 200},
		{viewer, "GET", "/connectors?expand=info", 200}, {viewer, "PUT", connector + "/pause", 403}, {viewer, "DELETE", connector, 403},
		{viewer, "PUT", "/admin/loggers/root", 403}, {viewer, "POST", "/millrace" + connector + "/tasks/0/any", 403},
		{"admin:hush-admin", "POST", connector + "/tasks", 400}, {"admin:hush-admin", "PUT", connector + "/fence", 400},
	} {
		reply, err := c.as(r.login, 1).Do(t.Context(), r.method, r.path, nil)
		check(t, err)
		if reply.Status != r.want || strings.Contains(string(reply.Body), "hush-") {
			t.Errorf("%s %s as %q: got %d %s, want %d and no secret", r.method, r.path, r.login, reply.Status, reply.Body, r.want)
		}
	}
	check(t, lacks("the admin's view", string(c.workers[1].Do(t, "GET", connector+"/config", nil).Body), "hush-phrase"))
}

// checkRawRequests writes requests by hand, since an HTTP client would correct them, or insist on sending their bodies.
func (c *secureCluster) checkRawRequests(t *testing.T, connector string) {
	const login, signed = "Authorization: Basic YWRtaW46aHVzaC1hZG1pbg==\n", "X-Connect-Authorization: AAAA\nX-Connect-Request-Signature-Algorithm: "
	body := func(text string) string { return fmt.Sprintf("Content-Length: %d\n\n%s", len(text), text) }
	for name, r := range map[string]struct {
		line, rest string
		want       int
	}{
		"a wrong signature":   {"POST " + connector + "/tasks", signed + "HmacSHA256\n" + body("[]"), 403},
		"another algorithm":   {"POST " + connector + "/tasks", signed + "HmacMD5\n" + body("[]"), 400},
		"a large body":        {"POST /connectors", login + "Content-Length: 5000000\n\n", 413},
		"a large signed body": {"POST " + connector + "/tasks", "Content-Length: 50000000\n\n", 413},
		"a large header":      {"GET /", "X: " + strings.Repeat("x", 80_000) + "\n\n", 431},
		"deep nesting":        {"POST /connectors", login + body(strings.Repeat("[", 50_000)), 400},
		"a form":              {"POST /connectors", login + "Content-Type: application/x-www-form-urlencoded\n" + body("{}"), 415},
		"UTF-16":              {"POST /connectors", login + body("\xff\xfe{\x00}\x00"), 400},
		"a byte order mark":   {"PATCH " + connector + "/config", login + body("\uFEFF{\"count\":1}\r"), 200},
		"another site's page": {"PUT " + connector + "/resume", login + "Origin: https://other.example\n\n", 403},
		"a listed page":       {"PUT " + connector + "/resume", login + "Origin: https://ui.example\n\n", 202},
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(c.workers[0].URL, "http://"))
		check(t, err)
		_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: worker\r\n%s", r.line, strings.ReplaceAll(r.rest, "\n", "\r\n"))
		check(t, err)
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		check(t, err)
		if reply.StatusCode != r.want {
			t.Errorf("%s: got %d, want %d", name, reply.StatusCode, r.want)
		}
		conn.Close()
		reply.Body.Close()
	}
}
