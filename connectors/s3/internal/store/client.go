package store

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const maxBackoff = 20 * time.Second

// Open connects to the bucket, and checks that objects can be written below prefix.
func (c *Config) Open(ctx context.Context, prefix string, logger *slog.Logger) (Browser, error) {
	b, err := c.connect(ctx, logger)
	if err != nil {
		return nil, err
	}
	if err := b.check(ctx, prefix); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Connect implements [Settings].
func (c *Config) Connect(ctx context.Context, logger *slog.Logger) (Browser, error) {
	b, err := c.connect(ctx, logger)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (c *Config) connect(ctx context.Context, logger *slog.Logger) (*bucket, error) {
	shared, err := c.load(ctx, logger)
	if err != nil {
		return nil, err
	}
	builder, ok := shared.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		builder = awshttp.NewBuildableClient()
	}
	b := &bucket{config: c, transport: builder.GetTransport(), logger: logger}
	if c.proxy != nil {
		b.transport.Proxy = http.ProxyURL(c.proxy)
	}
	b.transport.OnProxyConnectResponse = noteProxyRefusal
	client := timedClient{b.transport, attemptTimeout}
	shared.Credentials, err = c.identity.establish(ctx, shared, client)
	if err != nil {
		b.Close()
		return nil, err
	}
	b.client = s3.NewFromConfig(shared, func(o *s3.Options) {
		if c.endpoint != "" {
			o.BaseEndpoint = &c.endpoint
		}
		o.UsePathStyle, o.UseAccelerate, o.HTTPClient = c.addressing != bucketInHost, c.accelerate, client
		if c.addressing == bucketImplied {
			o.EndpointResolverV2 = customDomain{s3.NewDefaultEndpointResolverV2()}
		}
		o.Retryer, o.RetryMaxAttempts = c.retryer(), 0
		// Over HTTPS the default checksum is a trailer of an aws-chunked body,
		// which many stores refuse.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if !c.expectContinue {
			o.ContinueHeaderThresholdBytes = -1
		}
	})
	return b, nil
}

func noteProxyRefusal(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode == http.StatusProxyAuthRequired || reply.StatusCode == http.StatusForbidden {
		return fmt.Errorf("%w: %s", errProxyRefuses, http.StatusText(reply.StatusCode))
	}
	return nil
}

// load reads AWS's environment variables and files.
func (c *Config) load(ctx context.Context, logger *slog.Logger) (aws.Config, error) {
	shared, err := config.LoadDefaultConfig(ctx, config.WithRegion(c.region), config.WithLogger(logging.Nop{}),
		config.WithCredentialsProvider(c.identity.staticKeys(logger)))
	if err != nil {
		return shared, fmt.Errorf("cannot read the worker's AWS settings; check its AWS_* variables and ~/.aws: %w", err)
	}
	return shared, nil
}

func (c *Config) retryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = max(c.attempts, 1)
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			base := time.Duration(min(c.backoffMillis, maxBackoff.Milliseconds())) * time.Millisecond
			delay := min(base<<min(max(attempt-1, 0), 16), maxBackoff)
			return delay/2 + rand.N(delay/2+1), nil
		})
	})
}
