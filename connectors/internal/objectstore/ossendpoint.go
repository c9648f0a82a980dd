package objectstore

import (
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"
)

// anyRegion signs for an endpoint that names none, as Aliyun's own examples for AWS's SDK do.
const anyRegion = "aws-global"

// aliyunDomains are those that Aliyun's SDK does not take for custom ones.
var aliyunDomains = []string{".aliyuncs.com", ".aliyun-inc.com", ".aliyun.com"}

var (
	// regionalHost also matches under the domain of a private cloud.
	regionalHost = regexp.MustCompile(`^(?:s3\.)?oss-([a-z]{2}-[a-z0-9-]+?)(?:-internal)?\.`)
	// dualStackOrPrivateLink matches cn-hangzhou.oss.aliyuncs.com and ep-1.oss.cn-hangzhou.privatelink.aliyuncs.com.
	dualStackOrPrivateLink = regexp.MustCompile(`^([a-z]{2}-[a-z0-9-]+)\.oss\.aliyuncs\.com$|\.oss\.([a-z0-9-]+)\.privatelink\.aliyuncs\.com$`)
	// publicHost has an S3 interface under the same name after "s3.".
	publicHost = regexp.MustCompile(`^oss-[a-z0-9-]+\.aliyuncs\.com$`)
	// bucketHost is such an endpoint with a bucket's name before it.
	bucketHost = regexp.MustCompile(`^[^.]+\.(?:s3\.)?(?:oss-[a-z0-9-]+|[a-z0-9-]+\.oss)\.aliyuncs\.com$`)
)

// ParseOSSEndpoint returns the S3 interface of an endpoint of Aliyun OSS, or the zero Endpoint for "". It addresses the bucket
// as Aliyun's Java SDK does, except that a host named after a region never counts as a custom domain.
func ParseOSSEndpoint(text, defaultScheme string) (Endpoint, error) {
	if text == "" {
		return Endpoint{}, nil
	}
	u, ok := parseHTTP(strings.ToLower(text), defaultScheme)
	if !ok || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return Endpoint{}, errors.New("expected a host name such as oss-cn-hangzhou.aliyuncs.com")
	}
	host := u.Hostname()
	e := Endpoint{Region: anyRegion}
	regional := regionalHost.FindStringSubmatch(host)
	if regional != nil {
		e.Region = regional[1]
	} else if other := dualStackOrPrivateLink.FindStringSubmatch(host); other != nil {
		e.Region = other[1] + other[2]
	}
	switch {
	case net.ParseIP(host) != nil || host == "localhost":
		e.Addressing = BucketInPath
	case publicHost.MatchString(host):
		u.Host = "s3." + u.Host
	case bucketHost.MatchString(strings.TrimPrefix(host, "s3.")):
		return Endpoint{}, errors.New("expected a region's endpoint, such as oss-cn-hangzhou.aliyuncs.com, without the bucket's name")
	case regional == nil && !slices.ContainsFunc(aliyunDomains, func(domain string) bool { return strings.HasSuffix(host, domain) }):
		e.Addressing = CustomDomain
	}
	e.URL = u.Scheme + "://" + u.Host
	return e, nil
}
