// Package testcert makes certificates for tests, and stores of them.
//
// It supports the project's own tests, and its API may change in any release.
package testcert

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// Identity is a private key and its certificate.
type Identity struct {
	Key crypto.Signer
	// Chain is the certificate and its issuers, up to the root.
	Chain []*x509.Certificate
}

// Request describes a certificate.
type Request struct {
	Name string
	// Hosts are names and IP addresses.
	Hosts       []string
	IsAuthority bool
	HasExpired  bool
	// Key is a new P-256 key if nil.
	Key crypto.Signer
}

// NewAuthority returns a root authority.
func NewAuthority(t testing.TB, name string) *Identity {
	t.Helper()
	return new(Identity).Issue(t, Request{Name: name, IsAuthority: true})
}

// Issue returns a certificate for servers and clients that the identity has signed.
func (id *Identity) Issue(t testing.TB, request Request) *Identity {
	t.Helper()
	key := request.Key
	if key == nil {
		var err error
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		check(t, err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: request.Name},
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: request.IsAuthority, BasicConstraintsValid: true,
	}
	if request.HasExpired {
		template.NotAfter = time.Now().Add(-time.Hour)
	}
	for _, host := range request.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	issuer, signer := template, key
	if id.Key != nil {
		issuer, signer = id.Chain[0], id.Key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), signer)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	return &Identity{Key: key, Chain: append([]*x509.Certificate{certificate}, id.Chain...)}
}

// ChainPEM returns the chain as PEM text.
func (id *Identity) ChainPEM() string {
	var text strings.Builder
	for _, certificate := range id.Chain {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return text.String()
}

// KeyPEM returns the key as unencrypted PKCS8.
func (id *Identity) KeyPEM(t testing.TB) string {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(id.Key)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// PEMStore returns the path of a file with the key and the chain.
func (id *Identity) PEMStore(t testing.TB) string {
	t.Helper()
	return File(t, id.KeyPEM(t)+id.ChainPEM())
}

// KeyStore has Java's keytool write a store of type JKS or PKCS12 with the key and the chain, and returns its path.
// Only JKS lets the passwords differ.
func (id *Identity) KeyStore(t testing.TB, storeType, password, keyPassword string) string {
	t.Helper()
	source, err := pkcs12.Modern2023.Encode(id.Key, id.Chain[0], id.Chain[1:], password)
	check(t, err)
	path := filepath.Join(t.TempDir(), "keystore")
	Keytool(t, "-importkeystore", "-srckeystore", File(t, string(source)), "-srcstorepass", password, "-srcalias", "1",
		"-destkeystore", path, "-deststoretype", storeType, "-deststorepass", password, "-destkeypass", keyPassword)
	return path
}

// TrustStore has Java's keytool write a store of type JKS or PKCS12 that trusts the identity, and returns its path.
func (id *Identity) TrustStore(t testing.TB, storeType, password string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "truststore")
	Keytool(t, "-importcert", "-file", File(t, id.ChainPEM()), "-keystore", path, "-storetype", storeType, "-storepass", password)
	return path
}

// Keytool runs Java's keytool.
func Keytool(t testing.TB, args ...string) {
	t.Helper()
	args = append(args, "-noprompt", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData")
	if out, err := exec.CommandContext(t.Context(), "keytool", args...).CombinedOutput(); err != nil {
		t.Fatalf("keytool, which comes with Java: %v\n%s", err, out)
	}
}

// File writes a file that ends with the test, and returns its path.
func File(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
