package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	keyLocation       = "ssl.keystore.location"
	keyStorePassword  = "ssl.keystore.password"
	keyPassword       = "ssl.key.password"
	inlineKey         = "ssl.keystore.key"
	inlineChain       = "ssl.keystore.certificate.chain"
	trustLocation     = "ssl.truststore.location"
	trustPassword     = "ssl.truststore.password"
	inlineAuthorities = "ssl.truststore.certificates"
)

// SSL is Java's ssl.* settings. Parsing them reads no file.
type SSL struct {
	keys, trust             Store
	key, chain, authorities string
	hostCheck, clientAuth   string
	algorithms              algorithms
}

// Define implements [connect.Configurable].
func (s *SSL) Define(d *connect.ConfigDef) {
	d.String(&s.keys.Path, keyLocation, "The file with the private key and its certificate chain.")
	d.Password(&s.keys.Password, keyStorePassword, "The password of the key store.")
	d.Password(&s.keys.KeyPassword, keyPassword, "The password of the private key, if it is not the store's.")
	d.Password(&s.key, inlineKey, "The private key as PEM text, in place of a file.")
	d.Password(&s.chain, inlineChain, "The key's certificate chain as PEM text.")
	d.String(&s.trust.Path, trustLocation, "The file of trusted authorities. Default: the system's.")
	d.Password(&s.trust.Password, trustPassword, "The password of the trust store.")
	d.Password(&s.authorities, inlineAuthorities, "The trusted authorities as PEM text, in place of a file.")
	for _, name := range []string{"ssl.keystore.type", "ssl.truststore.type"} {
		connect.Enum(d, new(string), name, "Not needed, because the type is detected from the store's content. The value is still validated.", "JKS", "PKCS12", "PEM")
	}
	d.String(&s.hostCheck, "ssl.endpoint.identification.algorithm", "An empty value turns off the check of the host name in the server's certificate.").Default("https")
	connect.Enum(d, &s.clientAuth, "ssl.client.auth", "Whether a server asks for client certificates.", "none", "requested", "required").Default("none")
	s.algorithms.define(d)
	d.Unsupported("ssl.engine.factory.class", "give the keys and certificates in ssl.keystore.* and ssl.truststore.*",
		"org.apache.kafka.common.security.ssl.DefaultSslEngineFactory")
	d.Rule(func() { s.check(d) })
}

func (s *SSL) check(d *connect.ConfigDef) {
	if s.hostCheck != "" && !strings.EqualFold(s.hostCheck, "https") {
		d.Reject("ssl.endpoint.identification.algorithm", "expected https, or an empty value to accept any host name")
	}
	switch {
	case s.key != "" && s.keys.Path != "":
		d.Reject(inlineKey, "give either this or "+keyLocation)
	case s.key != "" && s.chain == "":
		d.Reject(inlineChain, "a value is required with "+inlineKey)
	case s.key == "" && s.chain != "":
		d.Reject(inlineKey, "a value is required with "+inlineChain)
	}
	if s.authorities != "" && s.trust.Path != "" {
		d.Reject(inlineAuthorities, "give either this or "+trustLocation)
	}
}

// Client reads the stores and returns a client's config, without a ServerName.
// The error is a [*connect.ConfigError].
func (s *SSL) Client() (*tls.Config, error) {
	config, authorities, err := s.load()
	if err != nil {
		return nil, err
	}
	config.RootCAs = authorities
	if s.hostCheck == "" {
		SkipHostName(config)
	}
	return config, nil
}

// Server reads the stores and returns a server's config. The error is a
// [*connect.ConfigError].
func (s *SSL) Server() (*tls.Config, error) {
	config, authorities, err := s.load()
	if err != nil {
		return nil, err
	}
	if len(config.Certificates) == 0 {
		return nil, problem(keyLocation, errors.New("a server needs a key and its certificate; set this or "+inlineKey))
	}
	config.ClientCAs = authorities
	switch s.clientAuth {
	case "requested":
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case "required":
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, nil
}

func (s *SSL) load() (config *tls.Config, authorities *x509.CertPool, err error) {
	config = s.algorithms.config()
	config.Certificates, err = s.loadIdentities()
	if err != nil {
		return nil, nil, err
	}
	authorities, err = s.loadAuthorities()
	return config, authorities, err
}

func (s *SSL) loadIdentities() (identities []tls.Certificate, err error) {
	setting := keyLocation
	if s.key != "" {
		setting = inlineKey
		identities, err = pemStore{s.key + s.chain, s.keys.KeyPassword}.identities()
	} else if s.keys.Path != "" {
		identities, err = s.keys.Identities()
	}
	if errors.Is(err, errStorePassword) {
		setting = keyStorePassword
	} else if errors.Is(err, errKeyPassword) {
		setting = keyPassword
	}
	return identities, problem(setting, err)
}

func (s *SSL) loadAuthorities() (pool *x509.CertPool, err error) {
	setting := trustLocation
	if s.authorities != "" {
		setting = inlineAuthorities
		pool, err = poolOf(pemStore{text: s.authorities})
	} else if s.trust.Path != "" {
		pool, err = s.trust.Authorities()
	}
	if errors.Is(err, errStorePassword) {
		setting = trustPassword
	}
	return pool, problem(setting, err)
}

func problem(setting string, err error) error {
	if err == nil {
		return nil
	}
	return &connect.ConfigError{Problems: []connect.ConfigProblem{{Key: setting, Reason: err.Error()}}}
}
