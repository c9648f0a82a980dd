package objectstore

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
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
	awstest.ClearSettings(t)
	var refusing atomic.Pointer[refusal]
	serveWebIdentity(t, &refusing)
	options := Options{Bucket: "warehouse", Endpoint: Endpoint{URL: awstest.Serve(t, new(awstest.Recorder).ServeHTTP), Region: "us-west-2", Addressing: BucketInPath}}
	for r, transient := range map[refusal]bool{
		{400, "IDPCommunicationError"}: true, {400, "InvalidIdentityToken"}: true, {400, "ExpiredTokenException"}: true,
		{400, "ThrottlingException"}: true, {503, "ServiceUnavailable"}: true,
		{403, "AccessDenied"}: false, {403, "IDPRejectedClaim"}: false, {403, "RegionDisabledException"}: false,
	} {
		refusing.Store(nil)
		running := must(Connect(t.Context(), options))
		t.Cleanup(running.Close)
		refusing.Store(&r)
		_, atStart := Connect(t.Context(), options)
		// The SDK would go on with the old credentials for now, so empty the cache inside awsauth's provider.
		cache := reflect.ValueOf(running.client.Options().Credentials).FieldByName("CredentialsProvider")
		cache.Interface().(*aws.CredentialsCache).Invalidate()
		for _, err := range []error{atStart, running.Put(t.Context(), "key", nil, awstest.Text("x"))} {
			if text := fmt.Sprint(err); connect.IsRetriable(err) != transient || !strings.Contains(text, r.code) || strings.Contains(text, "s3:PutObject") || IsDenied(err) {
				t.Errorf("%v gave %v", r, err)
			}
		}
	}
}
