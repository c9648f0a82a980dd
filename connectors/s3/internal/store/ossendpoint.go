package store

import (
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	endpoints "github.com/aws/smithy-go/endpoints"
)

// anyRegion signs for an endpoint that names none, as Aliyun's own examples for AWS's SDK do.
const anyRegion = "aws-global"

// addressing is where a request names its bucket.
type addressing int

const (
	bucketInHost addressing = iota
	bucketInPath
	// bucketImplied is for a custom domain, which is bound to one bucket.
	bucketImplied
)

// ossEndpoint is where the S3 interface of an OSS endpoint is.
type ossEndpoint struct {
	url, region string
	addressing  addressing
}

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

// parseOSSEndpoint places the bucket as Aliyun's Java SDK does, but that a region's name is never a custom domain.
func parseOSSEndpoint(text string, secure bool) (ossEndpoint, error) {
	if text == "" {
		return ossEndpoint{}, nil
	}
	scheme := "http"
	if secure {
		scheme = "https"
	}
	u, ok := parseHTTP(strings.ToLower(text), scheme)
	if !ok || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return ossEndpoint{}, errors.New("expected a host name such as oss-cn-hangzhou.aliyuncs.com")
	}
	host, e := u.Hostname(), ossEndpoint{region: anyRegion}
	regional := regionalHost.FindStringSubmatch(host)
	if regional != nil {
		e.region = regional[1]
	} else if other := dualStackOrPrivateLink.FindStringSubmatch(host); other != nil {
		e.region = other[1] + other[2]
	}
	switch {
	case net.ParseIP(host) != nil || host == "localhost":
		e.addressing = bucketInPath
	case publicHost.MatchString(host):
		u.Host = "s3." + u.Host
	case bucketHost.MatchString(strings.TrimPrefix(host, "s3.")):
		return ossEndpoint{}, errors.New("expected a region's endpoint, such as oss-cn-hangzhou.aliyuncs.com, without the bucket's name")
	case regional == nil && !slices.ContainsFunc(aliyunDomains, func(domain string) bool { return strings.HasSuffix(host, domain) }):
		e.addressing = bucketImplied
	}
	e.url = u.Scheme + "://" + u.Host
	return e, nil
}

// customDomain takes the bucket out of an address that has it in the path.
type customDomain struct{ s3.EndpointResolverV2 }

func (d customDomain) ResolveEndpoint(ctx context.Context, params s3.EndpointParameters) (endpoints.Endpoint, error) {
	endpoint, err := d.EndpointResolverV2.ResolveEndpoint(ctx, params)
	endpoint.URI.Path, endpoint.URI.RawPath = "", ""
	return endpoint, err
}
