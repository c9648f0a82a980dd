package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/renew"
)

const (
	iamTokenHandler = "IAMOAuthBearerLoginCallbackHandler"
	userAgent       = "millrace"
	// keysLifetime is how often keys that do not expire are read again, since a profile's file may be rewritten.
	keysLifetime  = 5 * time.Minute
	emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

// mskHost finds the region in a broker's address, such as b-1.shop.c2.kafka.eu-west-1.amazonaws.com:9098.
var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z]+(?:-[a-z]+)+-\d+)\.`)

// iam is the options of AWS's login module. It implements [sasl.Mechanism].
type iam struct {
	// asToken means that the signature travels as the token of OAUTHBEARER.
	asToken                            bool
	profile                            string
	role                               awsauth.Role
	accessKey, secretKey, sessionToken string
	fips                               bool
}

type awsIdentity struct {
	keys aws.Credentials
	// region is that of the worker's AWS settings.
	region string
}

var awsIdentities renew.Cache[iam, awsIdentity]

func iamLogin(entry jaasEntry, asToken bool) (*login, error) {
	options := entry.options
	if options.Get("awsMskRegionProvider") != "" {
		return nil, refusal{keyJAAS, "awsMskRegionProvider names a Java class, which cannot run here; remove it, and set AWS_REGION for the worker"}
	}
	m := iam{asToken: asToken, profile: options.Get("awsProfileName"), fips: entry.isTrue("awsShouldUseFips")}
	if arn := options.Get("awsRoleArn"); arn != "" && m.profile == "" { // AWS's library also prefers the profile.
		m.role = awsauth.Role{
			ARN: arn, SessionName: cmp.Or(options.Get("awsRoleSessionName"), "aws-msk-iam-auth"),
			ExternalID: options.Get("awsRoleExternalId"), Region: options.Get("awsStsRegion"),
		}
		m.accessKey, m.secretKey, m.sessionToken = options.Get("awsRoleAccessKeyId"), options.Get("awsRoleSecretAccessKey"), options.Get("awsRoleSessionToken")
	}
	return &login{
		mechanism: m, origin: m, uses: resources{awsToken: asToken && (m.accessKey == "" || m.secretKey == "")},
		forget: func() { awsIdentities.Forget(func(key iam) bool { return key == m }) },
		remedy: "check that the worker's AWS identity is allowed kafka-cluster:Connect on the cluster, and this machine's clock",
	}, nil
}

func (m iam) Name() string {
	if m.asToken {
		return "OAUTHBEARER"
	}
	return "AWS_MSK_IAM"
}

func (m iam) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	var region string
	if match := mskHost.FindStringSubmatch(address); match != nil {
		region = match[1]
	}
	identity, err := awsIdentities.Get(ctx, m, func(ctx context.Context) (renew.Lease[awsIdentity], error) { return m.fetch(ctx, region) })
	if err != nil {
		return nil, nil, err
	}
	keys := identity.keys
	if m.asToken {
		token, err := signToken(ctx, keys, cmp.Or(region, identity.region))
		if err != nil {
			return nil, nil, err
		}
		return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, address)
	}
	signer := msk.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: userAgent}
	session, message, err := signer.AsManagedStreamingIAMMechanism().Authenticate(ctx, address)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; set AWS_REGION for the worker", err)
	}
	return session, message, nil
}

func (m iam) fetch(ctx context.Context, brokerRegion string) (none renew.Lease[awsIdentity], _ error) {
	options := awsauth.Options{
		AccessKey: m.accessKey, SecretKey: m.secretKey, SessionToken: m.sessionToken, Profile: m.profile,
		Settings: awsauth.SettingNames{Keys: "awsRoleAccessKeyId and awsRoleSecretAccessKey beside awsRoleArn", Role: "awsRoleArn in " + keyJAAS},
	}
	if m.role.ARN != "" {
		options.Role = &m.role
	}
	loaded, err := options.LoadConfig(ctx, "")
	region := loaded.Region
	if err == nil && region == "" { // The token service needs a region too.
		loaded, err = options.LoadConfig(ctx, cmp.Or(brokerRegion, "aws-global"))
	}
	if err != nil {
		return none, err
	}
	if m.fips {
		loaded.ConfigSources = append([]any{config.LoadOptions{UseFIPSEndpoint: aws.FIPSEndpointStateEnabled}}, loaded.ConfigSources...)
	}
	provider, err := options.Credentials(ctx, loaded)
	if err != nil {
		return none, err
	}
	keys, err := provider.Retrieve(ctx)
	lease := renew.Lease[awsIdentity]{Value: awsIdentity{keys, region}, Start: time.Now(), End: time.Now().Add(keysLifetime)}
	if keys.CanExpire {
		lease.End = keys.Expires
	}
	return lease, err
}

// signToken returns a presigned URL of the action kafka-cluster:Connect, which MSK takes as a bearer token.
func signToken(ctx context.Context, keys aws.Credentials, region string) (string, error) {
	if region == "" {
		return "", errors.New("the broker's name does not tell its region; set AWS_REGION for the worker")
	}
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{
		Scheme: "https", Host: "kafka." + region + ".amazonaws.com", Path: "/", RawQuery: "Action=kafka-cluster%3AConnect&X-Amz-Expires=900",
	}}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, request, emptyBodyHash, "kafka-cluster", region, time.Now())
	return base64.RawURLEncoding.EncodeToString([]byte(signed + "&User-Agent=" + userAgent)), err
}
