package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

const otherPassword = "key-" + password

// jksFile holds the identity's key under otherPassword. It serves as a trust store too.
func jksFile(t *testing.T, id *testcert.Identity) string {
	key, err := x509.MarshalPKCS8PrivateKey(id.Key)
	check(t, err)
	entry := jks.PrivateKeyEntry{PrivateKey: key}
	for _, certificate := range id.Chain {
		entry.CertificateChain = append(entry.CertificateChain, jks.Certificate{Type: "X.509", Content: certificate.Raw})
	}
	store := jks.New()
	check(t, store.SetPrivateKeyEntry("key", entry, []byte(otherPassword)))
	var content bytes.Buffer
	check(t, store.Store(&content, []byte(password)))
	return testcert.File(t, content.String())
}

func pkcs12File(t *testing.T, id *testcert.Identity) string {
	content, err := pkcs12.Modern2023.Encode(id.Key, id.Chain[0], id.Chain[1:], password)
	check(t, err)
	return testcert.File(t, string(content))
}

func clientConfig(props connect.Props) (*tls.Config, error) {
	var ssl SSL
	if err := connect.Parse(&ssl, props); err != nil {
		return nil, err
	}
	return ssl.Client()
}

// handshake connects a client to a server on the loopback address, and returns the first error of either.
func handshake(t *testing.T, clientProps, serverProps connect.Props, host string) error {
	client, err := clientConfig(clientProps)
	check(t, err)
	client.ServerName = host
	var ssl SSL
	check(t, connect.Parse(&ssl, serverProps))
	server, err := ssl.Server()
	check(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		socket, err := listener.Accept()
		if err == nil {
			defer socket.Close()
			err = tls.Server(socket, server).HandshakeContext(t.Context())
		}
		served <- err
	}()
	session, err := (&tls.Dialer{Config: client}).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer session.Close()
	return <-served
}

func TestEachKindOfStoreAuthenticatesBothSides(t *testing.T) {
	authority := testcert.NewAuthority(t, "root")
	id := authority.Issue(t, testcert.Request{Name: "issuing", IsAuthority: true}).Issue(t, testcert.Request{Name: "worker", Hosts: []string{"broker"}})
	oneLine := strings.NewReplacer("\n", " ").Replace
	for name, props := range map[string]connect.Props{
		"PEM":    {keyLocation: id.PEMStore(t), trustLocation: testcert.File(t, authority.ChainPEM())},
		"inline": {inlineKey: oneLine(id.KeyPEM(t)), inlineChain: oneLine(id.ChainPEM()), inlineAuthorities: oneLine(authority.ChainPEM())},
		"JKS":    {keyLocation: jksFile(t, id), keyStorePassword: password, keyPassword: otherPassword, trustLocation: jksFile(t, authority)},
		"PKCS12": {keyLocation: pkcs12File(t, id), keyStorePassword: password, trustLocation: pkcs12File(t, authority), trustPassword: password},
	} {
		if err := handshake(t, props, props.With(connect.Props{"ssl.client.auth": "required"}), "broker"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHandshakesThatMustFail(t *testing.T) {
	authority := testcert.NewAuthority(t, "root")
	server := connect.Props{keyLocation: authority.Issue(t, testcert.Request{Name: "broker", Hosts: []string{"broker"}}).PEMStore(t)}
	client := connect.Props{inlineAuthorities: authority.ChainPEM()}
	anyHost := client.With(connect.Props{"ssl.endpoint.identification.algorithm": ""})
	check(t, handshake(t, anyHost, server, "elsewhere"))

	expectError(t, "another host", handshake(t, client, server, "elsewhere"), "not elsewhere")
	untrusting := anyHost.With(connect.Props{inlineAuthorities: testcert.NewAuthority(t, "other").ChainPEM()})
	expectError(t, "any host, of another authority", handshake(t, untrusting, server, "broker"), "unknown authority")
	expectError(t, "no client certificate", handshake(t, client, server.With(connect.Props{"ssl.client.auth": "required"}), "broker"), "didn't provide a certificate")
	only := func(version string) connect.Props { return connect.Props{"ssl.enabled.protocols": version} }
	expectError(t, "no common version", handshake(t, client.With(only("TLSv1.2")), server.With(only("TLSv1.3")), "broker"), "protocol version")
}

func TestErrorsNameTheSettingToChange(t *testing.T) {
	id, other := testcert.NewAuthority(t, "one"), testcert.NewAuthority(t, "other")
	for want, cases := range map[string][]connect.Props{
		keyStorePassword + ": ": {{keyLocation: jksFile(t, id), keyStorePassword: "wrong"}, {keyLocation: pkcs12File(t, id), keyStorePassword: "wrong"}},
		keyPassword + ": ": {
			{keyLocation: jksFile(t, id), keyStorePassword: password},
			{inlineKey: readFixture(t, "aes256-sha256.key"), inlineChain: readFixture(t, "certificate.pem")},
		},
		trustPassword + ": ":                     {{trustLocation: pkcs12File(t, id)}},
		inlineKey + ": no certificate belongs":   {{inlineKey: id.KeyPEM(t), inlineChain: other.ChainPEM()}},
		inlineChain + ": a value is required":    {{inlineKey: id.KeyPEM(t)}},
		"is it a trust store?":                   {{keyLocation: testcert.File(t, id.ChainPEM())}},
		"is not a JKS, PKCS12 or PEM file":       {{trustLocation: testcert.File(t, "text")}},
		"ssl.enabled.protocols: expected TLSv1.": {{"ssl.enabled.protocols": "TLSv1.1"}},
		"ssl.cipher.suites: none is supported":   {{"ssl.cipher.suites": "TLS_RSA_WITH_RC4_128_SHA"}},
	} {
		for i, props := range cases {
			_, err := clientConfig(props)
			expectError(t, fmt.Sprint("case ", i), err, want)
		}
	}
}
