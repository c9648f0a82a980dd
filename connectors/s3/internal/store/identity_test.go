package store

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/millrace-cdc/millrace/connect"
)

// withoutAWSSettings leaves the chain nothing but what the test gives it.
func withoutAWSSettings(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

func TestCredentialsChain(t *testing.T) {
	withoutAWSSettings(t)
	rec := &recorder{}
	url := serve(t, rec.ServeHTTP)
	want := func(class, want string) {
		t.Helper()
		_, err := open(t, url, connect.Props{"aws.access.key.id": "", "aws.secret.access.key": "", providerSetting: class})
		got := rec.header("POST uploads", "Authorization")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %s", class, got, want)
		}
	}
	want("", "found no credentials")
	must(0, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte("[default]\naws_access_key_id=profile\naws_secret_access_key=s\n"), 0o600))
	want("com.amazonaws.auth.DefaultAWSCredentialsProviderChain", "Credential=profile/")
	want("ProfileCredentialsProvider", "Credential=profile/")
	want("EnvironmentVariableCredentialsProvider", "finds others first")
	t.Setenv("AWS_ACCESS_KEY_ID", "variable")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	want("EnvironmentVariableCredentialsProvider", "Credential=variable/")
}

func TestAssumeRole(t *testing.T) {
	withoutAWSSettings(t)
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != "arn:aws:iam::1:role/sink" || r.FormValue("RoleSessionName") != "ods" ||
			r.FormValue("ExternalId") != "agreed" || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/sts/") {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
			return
		}
		fmt.Fprint(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>"+
			"<SecretAccessKey>s</SecretAccessKey><SessionToken>token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>"+
			"</Credentials></AssumeRoleResult></AssumeRoleResponse>")
	}))
	defer tokens.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", tokens.URL)
	rec := &recorder{}
	url, props := serve(t, rec.ServeHTTP), connect.Props{
		providerSetting: "AwsAssumeRoleCredentialsProvider", rolePrefix + "role.arn": "arn:aws:iam::1:role/sink",
		rolePrefix + "role.session.name": "ods", rolePrefix + "role.external.id": "agreed", rolePrefix + "region": "eu-west-1",
	}
	must(open(t, url, props))
	if !strings.Contains(rec.header("POST uploads", "Authorization"), "=assumed/") || rec.header("POST uploads", "X-Amz-Security-Token") != "token" {
		t.Errorf("signed as %s", rec.header("POST uploads", "Authorization"))
	}
	_, err := open(t, url, props.With(connect.Props{rolePrefix + "role.external.id": "hunter2"}))
	if err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), "trust policy") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAnOutageOfTheChainsTokenServicePasses(t *testing.T) {
	const hangUp = 0
	for status, passes := range map[int]bool{hangUp: true, http.StatusServiceUnavailable: true, http.StatusForbidden: false} {
		tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == hangUp {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		}))
		client := sts.New(sts.Options{
			Region: "eu-west-1", BaseEndpoint: &tokens.URL, Retryer: aws.NopRetryer{},
			Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
		})
		chain := aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, "arn:aws:iam::1:role/sink"))
		if _, err := new(identity).establish(t.Context(), aws.Config{Credentials: chain}, nil); err == nil || connect.IsRetriable(err) != passes {
			t.Errorf("status %d gave %v", status, err)
		}
		tokens.Close()
	}
}

// noInstance fails as the instance's service does off AWS, without sending anything.
type noInstance struct{}

func (noInstance) GetMetadata(context.Context, *imds.GetMetadataInput, ...func(*imds.Options)) (*imds.GetMetadataOutput, error) {
	return nil, &smithyhttp.RequestSendError{Err: os.ErrDeadlineExceeded}
}

func TestHavingNoCredentialsIsNoOutage(t *testing.T) {
	chain := aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = noInstance{} }))
	_, err := new(identity).establish(t.Context(), aws.Config{Credentials: chain}, nil)
	if !strings.Contains(fmt.Sprint(err), "found no credentials") || connect.IsRetriable(err) {
		t.Errorf("got %v", err)
	}
}
