// Package keystore reads Java's key and trust stores, and its ssl.* settings,
// into the types of crypto/tls. No error holds a password or a key.
package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const maxStoreSize = 16 << 20

var (
	errStorePassword = errors.New("the store's password is wrong or missing, or the file is damaged")
	errKeyPassword   = errors.New("the private key's password is wrong or missing")
	errNoKey         = errors.New("it holds no private key; is it a trust store?")
	errNoCertificate = errors.New("it holds no certificate")
)

// Store is a JKS, PKCS12 or PEM file. Its content tells which. It may also be a folder with the PEM files tls.key and
// tls.crt, which is how Kubernetes mounts a certificate.
type Store struct {
	Path     string
	Password string
	// KeyPassword protects the private keys, if Password does not.
	KeyPassword string
}

// Identities returns the store's private keys, each with its certificate chain.
func (s Store) Identities() ([]tls.Certificate, error) {
	content, err := s.open()
	if err != nil {
		return nil, err
	}
	identities, err := content.identities()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	return identities, nil
}

// Authorities returns the certificates that the store trusts.
func (s Store) Authorities() (*x509.CertPool, error) {
	content, err := s.open()
	if err != nil {
		return nil, err
	}
	pool, err := poolOf(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	return pool, nil
}

// format is a store's content in one of the formats.
type format interface {
	identities() ([]tls.Certificate, error)
	authorities() ([]*x509.Certificate, error)
}

func (s Store) read() ([]byte, error) {
	info, err := os.Stat(s.Path)
	if err == nil && info.IsDir() {
		key, keyErr := readFile(filepath.Join(s.Path, "tls.key"))
		chain, chainErr := readFile(filepath.Join(s.Path, "tls.crt"))
		return slices.Concat(key, []byte("\n"), chain), cmp.Or(keyErr, chainErr)
	}
	return readFile(s.Path)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxStoreSize+1))
}

func (s Store) open() (format, error) {
	data, err := s.read()
	if err != nil {
		return nil, err
	}
	if s.KeyPassword == "" {
		s.KeyPassword = s.Password
	}
	switch {
	case len(data) > maxStoreSize:
		return nil, fmt.Errorf("%s is over %d MiB, too large for a store", s.Path, maxStoreSize>>20)
	case bytes.HasPrefix(data, []byte(jksMagic)):
		return jksStore{data, s.Password, s.KeyPassword}, nil
	case pemBlock.Match(data):
		return pemStore{string(data), s.KeyPassword}, nil
	case bytes.HasPrefix(data, []byte(pkcs12Magic)):
		return pkcs12Store{data, s.Password}, nil
	default:
		return nil, fmt.Errorf("%s is not a JKS, PKCS12 or PEM file; convert it with keytool -importkeystore", s.Path)
	}
}

func poolOf(content format) (*x509.CertPool, error) {
	certificates, err := content.authorities()
	if err != nil {
		return nil, err
	}
	if len(certificates) == 0 {
		return nil, errNoCertificate
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

// identityOf picks the key's certificate and its issuers from certificates,
// which may be in any order and hold others too.
func identityOf(key crypto.PrivateKey, certificates []*x509.Certificate) (tls.Certificate, error) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return tls.Certificate{}, fmt.Errorf("a key of type %T cannot sign; use an RSA, EC or Ed25519 key", key)
	}
	public := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	next := slices.IndexFunc(certificates, func(c *x509.Certificate) bool { return public.Equal(c.PublicKey) })
	if next < 0 {
		return tls.Certificate{}, errors.New("no certificate belongs to the private key; supply the one that was issued for it")
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: certificates[next]}
	for next >= 0 {
		link := certificates[next]
		identity.Certificate = append(identity.Certificate, link.Raw)
		certificates = slices.DeleteFunc(certificates, link.Equal)
		next = slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
			return bytes.Equal(c.RawSubject, link.RawIssuer) &&
				(len(link.AuthorityKeyId) == 0 || len(c.SubjectKeyId) == 0 || bytes.Equal(c.SubjectKeyId, link.AuthorityKeyId))
		})
	}
	return identity, nil
}

// SkipHostName makes a client check the server's certificate against
// config.RootCAs, whatever host it names.
func SkipHostName(config *tls.Config) {
	roots := config.RootCAs
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range chain[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := chain[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
}
