package store

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/classes"
)

const (
	providerSetting = "s3.credentials.provider.class"
	rolePrefix      = "s3.credentials.provider.sts."
	// profileSource starts the source of keys from ~/.aws.
	profileSource = "SharedConfigCredentials"
)

// identity is who the sink is to the store.
type identity struct {
	accessKey, secretKey, token string
	provider                    provider
	role                        struct{ arn, session, externalID, region string }
}

// provider is what a Java credentials class stands for.
type provider struct {
	assumesRole bool
	// source is the link of AWS's chain that must answer, or "" for any.
	source string
}

func providers() map[string]provider {
	const v1, v2 = "com.amazonaws.auth.", "software.amazon.awssdk.auth.credentials."
	all := map[string]provider{
		"io.confluent.connect.s3.auth.AwsAssumeRoleCredentialsProvider": {assumesRole: true},

		v1 + "DefaultAWSCredentialsProviderChain":      {},
		v1 + "EC2ContainerCredentialsProviderWrapper":  {},
		v1 + "profile.ProfileCredentialsProvider":      {source: profileSource},
		v2 + "ProfileCredentialsProvider":              {source: profileSource},
		v2 + "DefaultCredentialsProvider":              {},
		v2 + "WebIdentityTokenFileCredentialsProvider": {source: stscreds.WebIdentityProviderName},
		v1 + "WebIdentityTokenCredentialsProvider":     {source: stscreds.WebIdentityProviderName},
	}
	for _, sdk := range []string{v1, v2} {
		all[sdk+"EnvironmentVariableCredentialsProvider"] = provider{source: config.CredentialsSourceName}
		all[sdk+"InstanceProfileCredentialsProvider"] = provider{source: ec2rolecreds.ProviderName}
		all[sdk+"ContainerCredentialsProvider"] = provider{source: endpointcreds.ProviderName}
	}
	return all
}

func (i *identity) define(d *connect.ConfigDef) {
	d.String(&i.accessKey, "aws.access.key.id", "Static access key. Without one, AWS's default chain applies.")
	d.Password(&i.secretKey, "aws.secret.access.key", "Static secret key.")
	classes.Define(d, &i.provider, providerSetting, "Where credentials come from.", providers())
	d.String(&i.role.arn, rolePrefix+"role.arn", "Role that AwsAssumeRoleCredentialsProvider assumes.")
	d.String(&i.role.session, rolePrefix+"role.session.name", "Name of the role's session.")
	d.Password(&i.role.externalID, rolePrefix+"role.external.id", "External id that the role asks for.")
	connect.Parsed(d, &i.role.region, rolePrefix+"region", "Region of the token service. The default is the bucket's.",
		matching(regionPattern, "expected a region such as us-east-1"))
	d.Rule(func() {
		for setting, value := range map[string]string{"role.arn": i.role.arn, "role.session.name": i.role.session} {
			if i.provider.assumesRole && value == "" {
				d.Reject(rolePrefix+setting, "required by AwsAssumeRoleCredentialsProvider")
			}
		}
	})
}

// staticKeys returns nil if AWS's chain applies.
func (i *identity) staticKeys(logger *slog.Logger) aws.CredentialsProvider {
	if i.accessKey != "" && i.secretKey != "" {
		return credentials.NewStaticCredentialsProvider(i.accessKey, i.secretKey, i.token)
	}
	if i.accessKey != "" || i.secretKey != "" {
		logger.Warn("aws.access.key.id and aws.secret.access.key count only together, so AWS's default chain applies")
	}
	return nil
}

// establish returns credentials that are known to be there, and that renew themselves.
func (i *identity) establish(ctx context.Context, shared aws.Config, client aws.HTTPClient) (aws.CredentialsProvider, error) {
	shared.Credentials = explainedCredentials{
		CredentialsProvider: shared.Credentials,
		refusal: "found no credentials; set both aws.access.key.id and aws.secret.access.key, " +
			"or give the worker AWS_* variables, a profile or a role",
		guessed: aws.IsCredentialsProvider(shared.Credentials, &ec2rolecreds.Provider{}) && i.provider.source != ec2rolecreds.ProviderName,
	}
	found, err := shared.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	if found.Source == ec2rolecreds.ProviderName {
		onInstance.Store(true)
	}
	if found.Source != credentials.StaticCredentialsName && !strings.HasPrefix(found.Source, i.provider.source) {
		return nil, fmt.Errorf("%s asks for credentials from %s, but AWS's chain finds others first, from %s; "+
			"remove those from the worker, or remove the setting", providerSetting, i.provider.source, found.Source)
	}
	if !i.provider.assumesRole {
		return shared.Credentials, nil
	}
	return i.assumeRole(ctx, shared, client)
}

func (i *identity) assumeRole(ctx context.Context, shared aws.Config, client aws.HTTPClient) (aws.CredentialsProvider, error) {
	shared.HTTPClient = client
	if i.role.region != "" {
		shared.Region = i.role.region
	}
	role := aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(shared), i.role.arn,
		func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = i.role.session
			if i.role.externalID != "" {
				o.ExternalID = &i.role.externalID
			}
		}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = completeTimeout })
	explained := explainedCredentials{
		CredentialsProvider: role,
		refusal:             fmt.Sprintf("cannot assume the role %s; check %srole.* and the role's trust policy", i.role.arn, rolePrefix),
	}
	_, err := explained.Retrieve(ctx)
	return explained, err
}
