package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"software.sslmate.com/src/go-pkcs12"
)

// pkcs12Magic is the tag of an ASN.1 sequence.
const pkcs12Magic = "\x30"

type pkcs12Store struct {
	data     []byte
	password string
}

func (s pkcs12Store) identities() ([]tls.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(s.data, s.password)
	if err != nil {
		if _, trustErr := pkcs12.DecodeTrustStore(s.data, s.password); trustErr == nil {
			return nil, errNoKey
		}
		return nil, explainPKCS12(err)
	}
	identity, err := identityOf(key, append(others, first))
	return []tls.Certificate{identity}, err
}

func (s pkcs12Store) authorities() ([]*x509.Certificate, error) {
	certificates, err := pkcs12.DecodeTrustStore(s.data, s.password)
	if err == nil {
		return certificates, nil
	}
	// One file often serves as both stores.
	if _, first, others, keyErr := pkcs12.DecodeChain(s.data, s.password); keyErr == nil {
		return append(others, first), nil
	}
	return nil, explainPKCS12(err)
}

func explainPKCS12(err error) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return errStorePassword
	}
	return fmt.Errorf("%w; use a PKCS12 store that keytool made, with one key at most, or convert it to PEM", err)
}
