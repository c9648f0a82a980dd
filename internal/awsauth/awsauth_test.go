package awsauth

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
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

func TestAnOutageOfTheChainsTokenServiceIsTransient(t *testing.T) {
	const hangUp = 0
	for status, transient := range map[int]bool{hangUp: true, http.StatusServiceUnavailable: true, http.StatusForbidden: false} {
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
		if _, err := new(Options).Credentials(t.Context(), aws.Config{Credentials: chain}); err == nil || connect.IsRetriable(err) != transient {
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
	_, err := new(Options).Credentials(t.Context(), aws.Config{Credentials: chain})
	if !strings.Contains(fmt.Sprint(err), "found no credentials") || connect.IsRetriable(err) {
		t.Errorf("got %v", err)
	}
}

// instance answers as the instance's service does, without any request being sent.
type instance struct{}

func (instance) GetMetadata(context.Context, *imds.GetMetadataInput, ...func(*imds.Options)) (*imds.GetMetadataOutput, error) {
	const reply = `{"Code":"Success","AccessKeyId":"k","SecretAccessKey":"s","Expiration":"2999-01-01T00:00:00Z"}`
	return &imds.GetMetadataOutput{Content: io.NopCloser(strings.NewReader(reply))}, nil
}

func TestAnOutageIsTransientWhereTheInstancesServiceIsKnownToExist(t *testing.T) {
	t.Cleanup(func() { onInstance.Store(false) })
	credentialsFrom := func(o Options, service ec2rolecreds.GetMetadataAPIClient) error {
		chain := aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = service }))
		_, err := o.Credentials(t.Context(), aws.Config{Credentials: chain})
		return err
	}
	if err := credentialsFrom(Options{Source: Instance}, noInstance{}); !connect.IsRetriable(err) {
		t.Errorf("with the source named: %v", err)
	}
	if err := credentialsFrom(Options{}, instance{}); err != nil {
		t.Fatal(err)
	}
	if err := credentialsFrom(Options{}, noInstance{}); !connect.IsRetriable(err) {
		t.Errorf("after an answer: %v", err)
	}
}
