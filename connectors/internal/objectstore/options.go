// Package objectstore reads, writes and lists the objects of a bucket through S3's protocol, which Amazon S3,
// Aliyun OSS and stores such as MinIO speak. It declares no settings: a connector turns its own into [Options].
package objectstore

import (
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// Options say how to reach a bucket.
type Options struct {
	Bucket   string
	Endpoint Endpoint
	// Accelerate selects Amazon's accelerated endpoint.
	Accelerate bool
	// Proxy is an HTTP proxy. If it is nil, HTTPS_PROXY applies.
	Proxy       *url.URL
	Credentials awsauth.Options
	Protection  Protection

	// Attempts is how often a request is tried, and at least once.
	Attempts int
	// Backoff is the wait before the second attempt. It doubles for each further one, up to [MaxBackoff].
	Backoff time.Duration
	// SendDigest sends Content-MD5 with each body, even if the bucket does not ask for it.
	SendDigest bool
	// ExpectContinue asks the store before sending a body over 2 MiB.
	ExpectContinue bool

	Settings SettingNames
	Logger   *slog.Logger
}

// SettingNames are the user's names for the [Options], which errors quote in their remedies.
type SettingNames struct {
	Bucket, Endpoint, Region, Proxy, ACL, Encryption string
	// Address names all the settings that together decide where a request goes.
	Address string
	// KMSKey is empty if the user cannot choose a key.
	KMSKey string
	// Directory names the setting that decides below which prefix objects are written.
	Directory string
}

// Endpoint is where a store takes requests.
type Endpoint struct {
	// URL is empty for Amazon S3.
	URL string
	// Region is the one that requests are signed for. The default is that of the worker's AWS settings.
	Region     string
	Addressing Addressing
}

// Addressing is where a request names its bucket.
type Addressing int

// The ways of addressing a bucket.
const (
	BucketInHost Addressing = iota
	BucketInPath
	// CustomDomain names no bucket, since the host is bound to one.
	CustomDomain
)

// ParseEndpointURL returns a URL for an [Endpoint]. The default scheme is https, and "" stays as it is.
// The error does not repeat the text, which might hold a password.
func ParseEndpointURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, ok := parseHTTP(text, "https")
	if !ok || u.User != nil {
		return "", errors.New("expected a URL such as https://host:9000, without user, password or query")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// ParseProxy returns nil if there is no address. A user replaces the one in the address.
func ParseProxy(address, user, password string) (*url.URL, error) {
	if address == "" {
		return nil, nil
	}
	u, ok := parseHTTP(address, "http")
	if !ok {
		return nil, errors.New("expected an address such as http://proxy:3128")
	}
	if user != "" {
		u.User = url.UserPassword(user, password)
	}
	return u, nil
}

func parseHTTP(text, defaultScheme string) (_ *url.URL, ok bool) {
	if !strings.Contains(text, "://") {
		text = defaultScheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	return u, u.Hostname() != "" && u.RawQuery == "" && u.Fragment == ""
}
