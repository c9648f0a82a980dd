package config

import (
	"crypto/tls"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
)

type tlsMode string

const (
	tlsDisabled       tlsMode = "disabled"
	tlsPreferred      tlsMode = "preferred"
	tlsRequired       tlsMode = "required"
	tlsVerifyCA       tlsMode = "verify_ca"
	tlsVerifyIdentity tlsMode = "verify_identity"

	mariaDBDisable    tlsMode = "disable"
	mariaDBTrust      tlsMode = "trust"
	mariaDBVerifyCA   tlsMode = "verify-ca"
	mariaDBVerifyFull tlsMode = "verify-full"
)

type tlsSettings struct {
	mode        tlsMode
	keys, trust keystore.Store
}

func (t *tlsSettings) define(d *connect.ConfigDef, flavor Flavor) {
	fallback := tlsPreferred
	if flavor == MariaDB {
		fallback = mariaDBDisable
	}
	connect.Enum(d, &t.mode, "database.ssl.mode", "Whether to use TLS, and what to verify.",
		tlsDisabled, tlsPreferred, tlsRequired, tlsVerifyCA, tlsVerifyIdentity,
		mariaDBDisable, mariaDBTrust, mariaDBVerifyCA, mariaDBVerifyFull).Default(string(fallback))
	d.String(&t.keys.Path, "database.ssl.keystore", "JKS, PKCS12 or PEM file with the client's key and certificate.")
	d.Password(&t.keys.Password, "database.ssl.keystore.password", "Password of the key store.")
	d.String(&t.trust.Path, "database.ssl.truststore", "JKS, PKCS12 or PEM file of trusted authorities. Default: the system's.")
	d.Password(&t.trust.Password, "database.ssl.truststore.password", "Password of the trust store.")
	d.Rule(func() {
		if t.trust.Path != "" && !d.IsSet("database.ssl.mode") {
			t.mode = tlsVerifyCA
		}
	})
}

// isOptional reports whether a connection may fall back to plain text. It may not with a trust
// store, since anyone who poses as the server could then avoid the certificate check.
func (t *tlsSettings) isOptional() bool { return t.mode == tlsPreferred && t.trust.Path == "" }

// cipherSuites adds RSA key exchange to Go's ciphers. MySQL 5.7 is often built without
// ECDHE, and Go has no DHE.
func cipherSuites() []uint16 {
	ids := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return ids
}

func (t *tlsSettings) load(host string) (*tls.Config, error) {
	if t.mode == tlsDisabled || t.mode == mariaDBDisable {
		return nil, nil
	}
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12, CipherSuites: cipherSuites()}
	var err error
	if t.keys.Path != "" {
		config.Certificates, err = t.keys.Identities()
		if err != nil {
			return nil, fmt.Errorf("cannot read database.ssl.keystore: %w", err)
		}
	}
	if t.trust.Path != "" {
		config.RootCAs, err = t.trust.Authorities()
		if err != nil {
			return nil, fmt.Errorf("cannot read database.ssl.truststore: %w", err)
		}
	}
	switch {
	case t.mode == tlsVerifyIdentity, t.mode == mariaDBVerifyFull:
	case t.mode == tlsVerifyCA, t.mode == mariaDBVerifyCA, t.trust.Path != "": // Debezium uses a trust store in every mode.
		keystore.SkipHostName(config)
	default:
		config.InsecureSkipVerify = true
	}
	return config, nil
}
