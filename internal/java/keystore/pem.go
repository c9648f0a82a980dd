package keystore

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// pemBlock is used in place of encoding/pem, which needs line breaks. A properties
// file drops those from a value that continues over several lines.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

type pemStore struct{ text, keyPassword string }

type pemEntry struct {
	label string
	der   []byte
}

// entries returns the blocks whose label ends in suffix.
func (s pemStore) entries(suffix string) ([]pemEntry, error) {
	var entries []pemEntry
	for _, match := range pemBlock.FindAllStringSubmatch(s.text, -1) {
		label, body := match[1], match[2]
		if !strings.HasSuffix(label, suffix) {
			continue
		}
		if strings.Contains(body, "DEK-Info:") {
			return nil, errors.New("the key has OpenSSL's old encryption; " + reencrypt)
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if err != nil {
			return nil, fmt.Errorf("a %s block is damaged: %w", label, err)
		}
		entries = append(entries, pemEntry{label, der})
	}
	return entries, nil
}

func (s pemStore) authorities() ([]*x509.Certificate, error) {
	entries, err := s.entries("CERTIFICATE")
	if err != nil {
		return nil, err
	}
	encoded := make([][]byte, len(entries))
	for i, entry := range entries {
		encoded[i] = entry.der
	}
	return parseAuthorities(encoded)
}

func (s pemStore) identities() ([]tls.Certificate, error) {
	key, err := s.key()
	if err != nil {
		return nil, err
	}
	certificates, err := s.authorities()
	if err != nil {
		return nil, err
	}
	identity, err := identityOf(key, certificates)
	return []tls.Certificate{identity}, err
}

func (s pemStore) key() (crypto.PrivateKey, error) {
	keys, err := s.entries("PRIVATE KEY")
	switch {
	case err != nil:
		return nil, err
	case len(keys) == 0:
		return nil, errNoKey
	case len(keys) > 1:
		return nil, fmt.Errorf("it holds %d private keys; keep one", len(keys))
	}
	switch key := keys[0]; key.label {
	case "ENCRYPTED PRIVATE KEY":
		return decryptPKCS8(key.der, s.keyPassword)
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(key.der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(key.der)
	default:
		return parsePKCS8(key.der)
	}
}
