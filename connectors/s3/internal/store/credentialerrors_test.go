package store

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/millrace-cdc/millrace/connect"
)

type refusal struct {
	status int
	code   string
}

// serveWebIdentity makes a stand-in for STS the chain's source.
func serveWebIdentity(t *testing.T, refusing *atomic.Pointer[refusal]) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if r := refusing.Load(); r != nil {
			w.WriteHeader(r.status)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code></Error></ErrorResponse>", r.code)
			return
		}
		fmt.Fprint(w, "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>k</AccessKeyId>"+
			"<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>"+
			"</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>")
	}))
	t.Cleanup(tokens.Close)
	token := filepath.Join(t.TempDir(), "token")
	must(0, os.WriteFile(token, []byte("token"), 0o600))
	t.Setenv("AWS_ENDPOINT_URL_STS", tokens.URL)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token)
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/sink")
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
}

func TestTokenErrorsAreSorted(t *testing.T) {
	withoutAWSSettings(t)
	var refusing atomic.Pointer[refusal]
	serveWebIdentity(t, &refusing)
	url, props := serve(t, new(recorder).ServeHTTP), connect.Props{"aws.access.key.id": "", "aws.secret.access.key": "", "s3.part.retries": "1"}
	for r, passes := range map[refusal]bool{
		{400, "IDPCommunicationError"}: true, {400, "InvalidIdentityToken"}: true, {400, "ExpiredTokenException"}: true,
		{400, "ThrottlingException"}: true, {503, "ServiceUnavailable"}: true,
		{403, "AccessDenied"}: false, {403, "IDPRejectedClaim"}: false, {403, "RegionDisabledException"}: false,
	} {
		refusing.Store(nil)
		running := must(open(t, url, props)).(*bucket)
		refusing.Store(&r)
		_, atStart := open(t, url, props)
		// The SDK would go on with the old credentials until the store refuses them.
		running.client.Options().Credentials.(explainedCredentials).CredentialsProvider.(*aws.CredentialsCache).Invalidate()
		for _, err := range []error{atStart, running.Put(t.Context(), "key", "", text("x"))} {
			if text := fmt.Sprint(err); connect.IsRetriable(err) != passes || !strings.Contains(text, r.code) || strings.Contains(text, "s3:PutObject") {
				t.Errorf("%v gave %v", r, err)
			}
		}
	}
}

// instance answers as the instance's service does, without any request being sent.
type instance struct{}

func (instance) GetMetadata(context.Context, *imds.GetMetadataInput, ...func(*imds.Options)) (*imds.GetMetadataOutput, error) {
	const reply = `{"Code":"Success","AccessKeyId":"k","SecretAccessKey":"s","Expiration":"2999-01-01T00:00:00Z"}`
	return &imds.GetMetadataOutput{Content: io.NopCloser(strings.NewReader(reply))}, nil
}

func TestAnOutagePassesWhereTheInstancesServiceIsKnownToExist(t *testing.T) {
	t.Cleanup(func() { onInstance.Store(false) })
	establish := func(i identity, service ec2rolecreds.GetMetadataAPIClient) error {
		chain := aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = service }))
		_, err := i.establish(t.Context(), aws.Config{Credentials: chain}, nil)
		return err
	}
	if err := establish(identity{provider: provider{source: ec2rolecreds.ProviderName}}, noInstance{}); !connect.IsRetriable(err) {
		t.Errorf("with the class named: %v", err)
	}
	must(0, establish(identity{}, instance{}))
	if err := establish(identity{}, noInstance{}); !connect.IsRetriable(err) {
		t.Errorf("after an answer: %v", err)
	}
}
