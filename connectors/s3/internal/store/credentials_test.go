package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
)

func TestCredentialsChain(t *testing.T) {
	awstest.ClearSettings(t)
	rec := &awstest.Recorder{}
	url := awstest.Serve(t, rec.ServeHTTP)
	want := func(class, want string) {
		t.Helper()
		_, err := open(t, url, connect.Props{"aws.access.key.id": "", "aws.secret.access.key": "", providerSetting: class})
		got := rec.Header("POST uploads", "Authorization")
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
	awstest.ClearSettings(t)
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
	rec := &awstest.Recorder{}
	url, props := awstest.Serve(t, rec.ServeHTTP), connect.Props{
		providerSetting: "AwsAssumeRoleCredentialsProvider", rolePrefix + "role.arn": "arn:aws:iam::1:role/sink",
		rolePrefix + "role.session.name": "ods", rolePrefix + "role.external.id": "agreed", rolePrefix + "region": "eu-west-1",
	}
	must(open(t, url, props))
	if !strings.Contains(rec.Header("POST uploads", "Authorization"), "=assumed/") || rec.Header("POST uploads", "X-Amz-Security-Token") != "token" {
		t.Errorf("signed as %s", rec.Header("POST uploads", "Authorization"))
	}
	_, err := open(t, url, props.With(connect.Props{rolePrefix + "role.external.id": "hunter2"}))
	if err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), "trust policy") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
