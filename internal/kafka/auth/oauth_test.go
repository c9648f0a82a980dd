package auth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/oauthtest"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

const (
	keyHandler = "sasl.login.callback.handler.class"
	strimzi    = "io.strimzi.kafka.oauth.client." + strimziHandler
)

// oauthProps takes further keys and values in turn.
func oauthProps(url, options string, more ...string) connect.Props {
	props := connect.Props{
		"security.protocol": "SASL_PLAINTEXT", keyMechanism: "oauthbearer", keyTokenURL: url,
		keyJAAS: "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required " + options + ";",
	}
	for i := 0; i < len(more); i += 2 {
		props[more[i]] = more[i+1]
	}
	return props
}

// firstMessage returns what a client would send to a broker.
func firstMessage(t *testing.T, props connect.Props) (string, error) {
	var s Security
	if err := connect.Parse(&s, props); err != nil {
		return "", err
	}
	_, message, err := s.login.Authenticate(t.Context(), "127.0.0.1:1")
	return string(message), err
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/" + t.Name()
}

func TestTokenRequests(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "")
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		_ = r.ParseForm()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s:%s %s"}`, id, secret, r.PostForm.Encode())
	})
	file := testcert.File(t, "signed\r\n")
	const assertionType = "&client_assertion_type=urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer"
	fromStrimzi := func(options string) connect.Props {
		return oauthProps("", fmt.Sprintf("oauth.token.endpoint.uri=%q oauth.client.id=id %s", url, options), keyHandler, strimzi)
	}
	for want, props := range map[string]connect.Props{
		"id:a+b grant_type=client_credentials&scope=x+y\x01logicalCluster=lkc": oauthProps(url, `clientId=id clientSecret="a+b" scope="x y" extension_logicalCluster=lkc`),
		"new:a%2Bb grant_type=client_credentials&scope=z": oauthProps(url, "clientId=old", "sasl.oauthbearer.client.credentials.client.id", "new",
			"sasl.oauthbearer.client.credentials.client.secret", "a+b", "sasl.oauthbearer.scope", "z", "sasl.oauthbearer.header.urlencode", "true"),
		": client_assertion=signed" + assertionType + "&grant_type=client_credentials": oauthProps(url, "", keyAssertionFile, file),
		": assertion=signed&grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer": oauthProps(url, "", keyAssertionFile, file,
			keyRetriever, "org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever"),
		"signed": oauthProps("file:"+file, ""),
		"fixed":  oauthProps("", "oauth.access.token=fixed", keyHandler, strimzi),

		"id:s audience=a&grant_type=client_credentials\x01poolId=p":                                 fromStrimzi("oauth.client.secret=s oauth.audience=a oauth.sasl.extension.poolId=p"),
		": client_id=id&grant_type=refresh_token&refresh_token=r":                                   fromStrimzi("oauth.refresh.token=r"),
		"id:s grant_type=password&password=p&username=u":                                            fromStrimzi("oauth.client.secret=s oauth.password.grant.username=u oauth.password.grant.password=p"),
		": client_assertion=signed" + assertionType + "&client_id=id&grant_type=client_credentials": fromStrimzi(fmt.Sprintf("oauth.client.assertion.location=%q", file)),
	} {
		if got, err := firstMessage(t, props); got != "n,,\x01auth=Bearer "+want+"\x01\x01" {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	t.Setenv("OAUTH_CLIENT_SECRET", "variable")
	if got, err := firstMessage(t, fromStrimzi("")); !strings.Contains(got, "id:variable ") {
		t.Errorf("with a variable: %q, %v", got, err)
	}
}

func TestTokenFailures(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "")
	var redirected atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { redirected.Store(true) })
	const client = "clientId=id clientSecret=s3cret"
	answering := func(status int, body string) connect.Props {
		return oauthProps(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", elsewhere)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}), client)
	}
	issuer := oauthtest.Start(t, -time.Minute)
	trusted := fmt.Sprintf("clientId=worker clientSecret=%q ssl.truststore.location=%q", oauthtest.ClientSecret, issuer.Authority)
	for want, c := range map[string]struct {
		props    connect.Props
		isOutage bool
	}{
		"HTTP 400, invalid_scope":  {answering(400, `{"error":"invalid_scope","error_description":"s3cret"}`), false},
		"(HTTP 401)":               {answering(401, `{"error":"s3cret"}`), false},
		"(HTTP 503)":               {answering(503, "s3cret"), true},
		"(HTTP 404)":               {answering(404, ""), true},
		"(HTTP 307)":               {answering(307, ""), true},
		"is a token endpoint":      {answering(200, "<html>s3cret"), true},
		"is not trusted":           {oauthProps(issuer.URL, client), false},
		"have expired already":     {oauthProps(issuer.URL, trusted), true},
		"expired at":               {oauthProps("file:"+testcert.File(t, issuer.Token("kafka", -time.Minute)), ""), true},
		"does not hold one token":  {oauthProps("file:"+testcert.File(t, "user\ns3cret"), ""), true},
		"required with OAUTHBEAR":  {oauthProps("", client), false},
		"without a login in it":    {oauthProps("https://id:s3cret@127.0.0.1:1/", client), false},
		"needs clientId":           {oauthProps(issuer.URL, "clientSecret=s3cret"), false},
		"needs the options oauth.": {oauthProps("", client, keyHandler, strimzi), false},
		"Java classes cannot run":  {oauthProps(issuer.URL, client, keyHandler, "com.example.Handler"), false},
	} {
		_, err := firstMessage(t, c.props)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "s3cret") || errors.As(err, new(OutageError)) != c.isOutage {
			t.Errorf("got %T %[1]v; want %q without the secret, as an outage: %v", err, want, c.isOutage)
		}
	}
	if redirected.Load() {
		t.Error("the client has followed a redirect")
	}
}

func TestKafkaClientSectionOfAJAASFile(t *testing.T) {
	const others = "\uFEFF/* KafkaClient { old } */\r\nKafkaConnect { x.PropertyFileLoginModule required file=\"a}b\"; };\r\n// KafkaClient {\r\n"
	props := connect.Props{"security.protocol": "SASL_PLAINTEXT", keyMechanism: "PLAIN"}
	for text, want := range map[string]string{
		others + "KafkaClient\r\n{\r\n // it's ours\r\n x.PlainLoginModule required\r\n username=\"u\"\r\n password=\"p}\";\r\n};\r\n": "\x00u\x00p}",
		others: "it has no section KafkaClient",
		`KafkaClient { x.Krb5LoginModule required; };`: "does not go with sasl.mechanism=PLAIN",
	} {
		t.Setenv("KAFKA_OPTS", "-D"+keyJAASFile+"="+testcert.File(t, text))
		if got, err := firstMessage(t, props); got != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
