package keystore

import (
	"crypto/tls"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// algorithms is the protocol versions and cipher suites to allow. As in Java, a
// list may name ones that are disabled for being weak.
type algorithms struct {
	protocols, suites []string
}

func (a *algorithms) define(d *connect.ConfigDef) {
	d.List(&a.protocols, "ssl.enabled.protocols", "The versions of TLS to allow.").Default("TLSv1.2,TLSv1.3")
	d.List(&a.suites, "ssl.cipher.suites", "The cipher suites to allow. Naming one of TLS 1.3 allows all three.")
	d.Rule(func() {
		if !allows(a.protocols, "TLSv1.2") && !allows(a.protocols, "TLSv1.3") {
			d.Reject("ssl.enabled.protocols", "expected TLSv1.2 or TLSv1.3 among them")
		} else if a.config().MaxVersion == 0 {
			d.Reject("ssl.cipher.suites", "none is supported with ssl.enabled.protocols; add one such as "+
				"TLS_AES_256_GCM_SHA384 (TLSv1.3) or TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 (TLSv1.2)")
		}
	})
}

// config returns a MaxVersion of 0 if the lists allow no version with any suite.
func (a *algorithms) config() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13}
	for _, suite := range tls.CipherSuites() {
		if !allows(a.suites, suite.Name) {
			continue
		}
		if slices.Contains(suite.SupportedVersions, tls.VersionTLS13) && allows(a.protocols, "TLSv1.3") {
			config.MaxVersion = tls.VersionTLS13
		}
		if slices.Contains(suite.SupportedVersions, tls.VersionTLS12) && allows(a.protocols, "TLSv1.2") {
			config.MinVersion = tls.VersionTLS12
			config.MaxVersion = max(config.MaxVersion, tls.VersionTLS12)
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	return config
}

// allows reports whether name is in the list. An empty list allows every name.
func allows(list []string, name string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(entry string) bool { return strings.EqualFold(entry, name) })
}
