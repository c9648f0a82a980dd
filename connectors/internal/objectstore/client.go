package objectstore

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	endpoints "github.com/aws/smithy-go/endpoints"
)

// MaxBackoff is the longest wait between two attempts at a request.
const MaxBackoff = 20 * time.Second

// Connect finds credentials and returns a client of the bucket. It sends the store no request.
func Connect(ctx context.Context, options Options) (*Bucket, error) {
	config, err := options.Credentials.LoadConfig(ctx, options.Endpoint.Region)
	if err != nil {
		return nil, err
	}
	// Stores other than Amazon's seldom have regions, and Amazon's reply names a wrong one.
	config.Region = cmp.Or(config.Region, "us-east-1")
	options.Endpoint.Region = config.Region
	b := &Bucket{options: options, headers: options.Protection.headers(), transport: newTransport(config, options.Proxy)}
	config.HTTPClient = timedClient{b.transport, attemptTimeout}
	config.Credentials, err = options.Credentials.Credentials(ctx, config)
	if err != nil {
		b.Close()
		return nil, err
	}
	b.client = s3.NewFromConfig(config, options.configure)
	return b, nil
}

// WithCredentials returns a client that shares the bucket's connections, and signs with other credentials.
func (b *Bucket) WithCredentials(provider aws.CredentialsProvider) *Bucket {
	client := s3.New(b.client.Options(), func(o *s3.Options) { o.Credentials = provider })
	return &Bucket{options: b.options, headers: b.headers, client: client, transport: b.transport}
}

// newTransport starts from the SDK's transport, which trusts the certificates of AWS_CA_BUNDLE.
func newTransport(config aws.Config, proxy *url.URL) *http.Transport {
	builder, ok := config.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		builder = awshttp.NewBuildableClient()
	}
	transport := builder.GetTransport()
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
	}
	transport.OnProxyConnectResponse = checkProxyReply
	return transport
}

func checkProxyReply(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode == http.StatusProxyAuthRequired || reply.StatusCode == http.StatusForbidden {
		return fmt.Errorf("%w: %s", errProxyRefuses, http.StatusText(reply.StatusCode))
	}
	return nil
}

func (o *Options) configure(client *s3.Options) {
	if o.Endpoint.URL != "" {
		client.BaseEndpoint = &o.Endpoint.URL
	}
	client.UsePathStyle = o.Endpoint.Addressing != BucketInHost
	client.UseAccelerate = o.Accelerate
	if o.Endpoint.Addressing == CustomDomain {
		client.EndpointResolverV2 = customDomainResolver{s3.NewDefaultEndpointResolverV2()}
	}
	client.Retryer = o.retryer()
	client.RetryMaxAttempts = 0 // or AWS_MAX_ATTEMPTS would overrule the retryer
	// Over HTTPS the default checksum is a trailer of an aws-chunked body, which many stores refuse.
	client.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	client.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	if !o.ExpectContinue {
		client.ContinueHeaderThresholdBytes = -1
	}
}

func (o *Options) retryer() aws.Retryer {
	const maxDoublings = 16
	return retry.NewStandard(func(standard *retry.StandardOptions) {
		standard.MaxAttempts = max(o.Attempts, 1)
		standard.RateLimiter = ratelimit.None
		standard.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			doublings := min(max(attempt-1, 0), maxDoublings)
			delay := min(min(o.Backoff, MaxBackoff)<<doublings, MaxBackoff)
			return delay/2 + rand.N(delay/2+1), nil
		})
	})
}

// customDomainResolver takes the bucket out of a path-style address.
type customDomainResolver struct{ s3.EndpointResolverV2 }

func (r customDomainResolver) ResolveEndpoint(ctx context.Context, params s3.EndpointParameters) (endpoints.Endpoint, error) {
	endpoint, err := r.EndpointResolverV2.ResolveEndpoint(ctx, params)
	endpoint.URI.Path, endpoint.URI.RawPath = "", ""
	return endpoint, err
}
