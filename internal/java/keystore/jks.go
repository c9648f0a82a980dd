package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
)

const jksMagic = "\xfe\xed\xfe\xed"

type jksStore struct {
	data                  []byte
	password, keyPassword string
}

func (s jksStore) load() (jks.KeyStore, error) {
	store := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	err := store.Load(bytes.NewReader(s.data), []byte(s.password))
	// The password only protects a digest of the file, which Java does not check if no password is given.
	// The library checks it last, so it has read every entry by then. It has no error value for that failure.
	if err == nil || s.password == "" && err.Error() == "got invalid digest" {
		return store, nil
	}
	return store, errStorePassword
}

func (s jksStore) identities() ([]tls.Certificate, error) {
	store, err := s.load()
	if err != nil {
		return nil, err
	}
	var identities []tls.Certificate
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(s.keyPassword))
		if err != nil {
			return nil, fmt.Errorf("entry %s: %w", alias, errKeyPassword)
		}
		identity, err := jksIdentity(entry)
		if err != nil {
			return nil, fmt.Errorf("entry %s: %w", alias, err)
		}
		identities = append(identities, identity)
	}
	if len(identities) == 0 {
		return nil, errNoKey
	}
	return identities, nil
}

func jksIdentity(entry jks.PrivateKeyEntry) (tls.Certificate, error) {
	key, err := parsePKCS8(entry.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	var encoded []byte
	for _, certificate := range entry.CertificateChain {
		encoded = append(encoded, certificate.Content...)
	}
	chain, err := x509.ParseCertificates(encoded)
	if err != nil {
		return tls.Certificate{}, err
	}
	return identityOf(key, chain)
}

// authorities counts a key's own certificate too, as Java does.
func (s jksStore) authorities() ([]*x509.Certificate, error) {
	store, err := s.load()
	if err != nil {
		return nil, err
	}
	var encoded [][]byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			encoded = append(encoded, entry.Certificate.Content)
		} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			encoded = append(encoded, chain[0].Content)
		}
	}
	return parseAuthorities(encoded)
}

// parseAuthorities skips certificates that Go cannot parse, and fails only if that leaves none.
// A copy of a system's store often has an old one with a negative serial number.
func parseAuthorities(encoded [][]byte) (certificates []*x509.Certificate, err error) {
	for _, der := range encoded {
		var certificate *x509.Certificate
		certificate, err = x509.ParseCertificate(der)
		if err == nil {
			certificates = append(certificates, certificate)
		}
	}
	if len(certificates) > 0 {
		return certificates, nil
	}
	return nil, err
}
