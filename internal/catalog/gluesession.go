package catalog

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// GlueOptions say where Glue is, and who calls it.
type GlueOptions struct {
	Credentials awsauth.Options
	Region      string
	// Endpoint, unless it is empty, replaces the region's URL.
	Endpoint string
	// Proxy, unless it is nil, replaces HTTPS_PROXY.
	Proxy *url.URL
}

// glueSession makes the SDK's client when it is first needed, and explains its errors.
type glueSession struct {
	options   GlueOptions
	client    *glue.Client
	transport *http.Transport
}

func (s *glueSession) call(ctx context.Context, action string, requests func(*glue.Client) error) error {
	if s.client == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	err := requests(s.client)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return explainGlue(action, err)
}

func (s *glueSession) connect(ctx context.Context) error {
	config, err := s.options.Credentials.LoadConfig(ctx, s.options.Region)
	if err != nil {
		return err
	}
	s.close()
	// The SDK's own transport trusts the certificates of AWS_CA_BUNDLE.
	builder, ok := config.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		builder = awshttp.NewBuildableClient()
	}
	s.transport = builder.GetTransport()
	if s.options.Proxy != nil {
		s.transport.Proxy = http.ProxyURL(s.options.Proxy)
	}
	config.HTTPClient = limitedClient{s.transport}
	config.Credentials, err = s.options.Credentials.Credentials(ctx, config)
	if err != nil {
		return err
	}
	s.client = glue.NewFromConfig(config, func(o *glue.Options) {
		if s.options.Endpoint != "" {
			o.BaseEndpoint = &s.options.Endpoint
		}
	})
	return nil
}

func (s *glueSession) close() {
	if s.transport != nil {
		s.transport.CloseIdleConnections()
	}
}

// limitedClient bounds each request's time and each reply's size, and follows no redirect.
type limitedClient struct{ transport http.RoundTripper }

func (c limitedClient) Do(request *http.Request) (*http.Response, error) {
	client := http.Client{Transport: c.transport, Timeout: callTimeout, CheckRedirect: refuseRedirect}
	reply, err := client.Do(request)
	if err == nil {
		reply.Body = http.MaxBytesReader(nil, reply.Body, maxReplyBytes)
	}
	return reply, err
}

func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// explainGlue leaves out the SDK's text where it can, since the id of the request makes each one different.
func explainGlue(action string, err error) error {
	reply := awsauth.ReplyOf(err)
	switch {
	case is[awsauth.Error](err):
		return err
	case is[*smithyhttp.RequestSendError](err), is[*smithy.DeserializationError](err):
		return connect.Retriable(fmt.Errorf("Glue does not answer; check the region, the endpoint and the network: %w", err))
	case reply.Status == 0:
		return fmt.Errorf("Glue refuses to %s: %w", action, err)
	case !reply.IsRefusal() || reply.IsThrottling() || reply.Code == "OperationTimeoutException":
		return connect.Retriable(fmt.Errorf("Glue is unavailable for now: status %d, %s: %s", reply.Status, reply.Code, reply.Message))
	}
	var remedy string
	switch reply.Code {
	case "AccessDeniedException":
		remedy = "; allow it to the sink's credentials in IAM, and in Lake Formation if that governs the database"
	case "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		remedy = "; check the sink's credentials, which must be AWS's"
	case "ResourceNumberLimitExceededException":
		remedy = "; raise the account's quota for Glue"
	}
	return fmt.Errorf("Glue refuses to %s%s: %s: %s", action, remedy, reply.Code, reply.Message)
}
