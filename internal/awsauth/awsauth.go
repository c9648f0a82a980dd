// Package awsauth finds the credentials for a client of AWS: static keys, AWS's default chain, or an assumed role.
// Its errors say whether a retry can help, and name the caller's settings in their remedies.
package awsauth

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
)

// renewalMargin is how long before their expiry a role's credentials are renewed. It covers the slowest request.
const renewalMargin = 5 * time.Minute

// Options say where credentials come from. The zero value stands for AWS's default chain.
type Options struct {
	// AccessKey and SecretKey replace the default chain if both are set. SessionToken goes with temporary keys.
	AccessKey, SecretKey, SessionToken string
	// Profile names a profile of AWS's files, which replaces the default chain.
	Profile string
	// Source is the link of the default chain that must supply the credentials.
	Source Source
	// Role, unless it is nil, is assumed with the credentials that were found.
	Role     *Role
	Settings SettingNames
}

// Source is a link of AWS's default chain.
type Source string

// Each source is the start of the name that the SDK reports for that link.
const (
	AnySource   Source = ""
	Environment Source = config.CredentialsSourceName
	Profile     Source = "SharedConfigCredentials"
	WebIdentity Source = stscreds.WebIdentityProviderName
	Container   Source = endpointcreds.ProviderName
	Instance    Source = ec2rolecreds.ProviderName
)

// JavaProviders returns the source that each credentials class of AWS's two SDKs for Java stands for.
func JavaProviders() map[string]Source {
	const v1, v2 = "com.amazonaws.auth.", "software.amazon.awssdk.auth.credentials."
	all := map[string]Source{
		v1 + "DefaultAWSCredentialsProviderChain":      AnySource,
		v1 + "EC2ContainerCredentialsProviderWrapper":  AnySource,
		v2 + "DefaultCredentialsProvider":              AnySource,
		v1 + "profile.ProfileCredentialsProvider":      Profile,
		v2 + "ProfileCredentialsProvider":              Profile,
		v1 + "WebIdentityTokenCredentialsProvider":     WebIdentity,
		v2 + "WebIdentityTokenFileCredentialsProvider": WebIdentity,
	}
	for _, sdk := range []string{v1, v2} {
		all[sdk+"EnvironmentVariableCredentialsProvider"] = Environment
		all[sdk+"InstanceProfileCredentialsProvider"] = Instance
		all[sdk+"ContainerCredentialsProvider"] = Container
	}
	return all
}

// Role is an IAM role to assume.
type Role struct {
	ARN, SessionName, ExternalID string
	// Region is that of the token service. The default is the client's region.
	Region string
}

// SettingNames are the user's names for the [Options], which errors quote in their remedies.
type SettingNames struct {
	// Keys names both static keys, as in "access.key and secret.key".
	Keys         string
	Source, Role string
}

// LoadConfig reads AWS's environment variables and files, and sends no request.
// Replace the credentials of the result with those from [Options.Credentials].
func (o *Options) LoadConfig(ctx context.Context, region string) (aws.Config, error) {
	var static aws.CredentialsProvider
	if o.AccessKey != "" && o.SecretKey != "" {
		static = credentials.NewStaticCredentialsProvider(o.AccessKey, o.SecretKey, o.SessionToken)
	}
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithLogger(logging.Nop{}),
		config.WithCredentialsProvider(static), config.WithSharedConfigProfile(o.Profile))
	if err != nil {
		return loaded, fmt.Errorf("cannot read the worker's AWS settings; check its AWS_* variables and ~/.aws: %w", err)
	}
	return loaded, nil
}

// Credentials returns a provider that has already supplied credentials once, and that renews them.
// loaded comes from [Options.LoadConfig]. A role is assumed through its HTTP client.
func (o *Options) Credentials(ctx context.Context, loaded aws.Config) (aws.CredentialsProvider, error) {
	provider := explainingProvider{
		CredentialsProvider: loaded.Credentials,
		permanentProblem:    "found no credentials; set both " + o.Settings.Keys + ", or give the worker AWS_* variables, a profile or a role",
		lastResort:          aws.IsCredentialsProvider(loaded.Credentials, &ec2rolecreds.Provider{}) && o.Source != Instance,
	}
	found, err := provider.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	if Source(found.Source) == Instance {
		onInstance.Store(true)
	}
	if found.Source != credentials.StaticCredentialsName && !strings.HasPrefix(found.Source, string(o.Source)) {
		return nil, fmt.Errorf("%s asks for credentials from %s, but AWS's chain finds others first, from %s; "+
			"remove those from the worker, or remove the setting", o.Settings.Source, o.Source, found.Source)
	}
	if o.Role == nil {
		return provider, nil
	}
	loaded.Credentials = provider
	return o.assumeRole(ctx, loaded)
}

func (o *Options) assumeRole(ctx context.Context, loaded aws.Config) (aws.CredentialsProvider, error) {
	role := o.Role
	if role.Region != "" {
		loaded.Region = role.Region
	}
	assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), role.ARN, func(request *stscreds.AssumeRoleOptions) {
		request.RoleSessionName = role.SessionName
		if role.ExternalID != "" {
			request.ExternalID = &role.ExternalID
		}
	})
	provider := explainingProvider{
		CredentialsProvider: aws.NewCredentialsCache(assumed, func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = renewalMargin }),
		permanentProblem:    fmt.Sprintf("cannot assume the role %s; check %s and the role's trust policy", role.ARN, o.Settings.Role),
	}
	_, err := provider.Retrieve(ctx)
	return provider, err
}
