package store

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

const (
	providerSetting = "s3.credentials.provider.class"
	rolePrefix      = "s3.credentials.provider.sts."
)

// provider is what a Java credentials class stands for.
type provider struct {
	assumesRole bool
	source      awsauth.Source
}

func providers() map[string]provider {
	all := map[string]provider{"io.confluent.connect.s3.auth.AwsAssumeRoleCredentialsProvider": {assumesRole: true}}
	for class, source := range awsauth.JavaProviders() {
		all[class] = provider{source: source}
	}
	return all
}

// defineCredentials declares Confluent's settings for credentials.
func defineCredentials(d *connect.ConfigDef, o *awsauth.Options) {
	o.Settings = awsauth.SettingNames{Keys: "aws.access.key.id and aws.secret.access.key", Source: providerSetting, Role: rolePrefix + "role.*"}
	var class provider
	var role awsauth.Role
	d.String(&o.AccessKey, "aws.access.key.id", "Static access key. Without one, AWS's default chain applies.")
	d.Password(&o.SecretKey, "aws.secret.access.key", "Static secret key.")
	javaclass.Define(d, &class, providerSetting, "Where credentials come from.", providers())
	d.String(&role.ARN, rolePrefix+"role.arn", "Role that AwsAssumeRoleCredentialsProvider assumes.")
	d.String(&role.SessionName, rolePrefix+"role.session.name", "Name of the role's session.")
	d.Password(&role.ExternalID, rolePrefix+"role.external.id", "External id that the role asks for.")
	connect.Parsed(d, &role.Region, rolePrefix+"region", "Region of the token service. The default is the bucket's.",
		matching(regionPattern, "expected a region such as us-east-1"))
	d.Rule(func() {
		o.Source = class.source
		if !class.assumesRole {
			return
		}
		o.Role = &role
		for setting, value := range map[string]string{"role.arn": role.ARN, "role.session.name": role.SessionName} {
			if value == "" {
				d.Reject(rolePrefix+setting, "required by AwsAssumeRoleCredentialsProvider")
			}
		}
	})
}
