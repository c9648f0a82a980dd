package catalogconfig

import (
	"cmp"
	"net/url"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// awsSettings are what the clients of S3, of Glue and of a REST catalog with signed requests have in common.
type awsSettings struct {
	region      string
	credentials awsauth.Options
	// namedRole is the role of the settings, even if no factory asks for it. Signed requests to a REST catalog use it then too.
	namedRole *awsauth.Role
	proxy     *url.URL
}

func (a *awsSettings) Define(d *connect.ConfigDef) {
	a.credentials.Settings = awsauth.SettingNames{
		Keys: "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", Source: prefix + "client.credentials-provider", Role: prefix + "client.assume-role.*",
	}
	var role awsauth.Role
	var assumesRole bool
	d.String(&a.region, prefix+"client.region", "AWS region. The default is that of the worker's AWS settings.").Alias(prefix + "s3.region")
	javaclass.Define(d, &a.credentials.Source, prefix+"client.credentials-provider", "Where AWS credentials come from. The default is AWS's chain.",
		awsauth.JavaProviders())

	javaclass.Define(d, &assumesRole, prefix+"client.factory", "AssumeRoleAwsClientFactory assumes a role for S3 and Glue.", map[string]bool{
		"org.apache.iceberg.aws.AssumeRoleAwsClientFactory": true, "org.apache.iceberg.aws.AwsClientFactories$DefaultAwsClientFactory": false,
	})

	d.String(&role.ARN, prefix+"client.assume-role.arn", "Role to assume.")
	d.String(&role.Region, prefix+"client.assume-role.region", "Region in which the role is assumed and used.")
	d.String(&role.SessionName, prefix+"client.assume-role.session-name", "Name of the role's session.").Default("millrace")
	d.Password(&role.ExternalID, prefix+"client.assume-role.external-id", "External id that the role asks for.")
	refuseUnder(d, "client.assume-role.tags.", "remove it, and put the tag on the role")
	defineURL(d, &a.proxy, prefix+"http-client.proxy-endpoint", "HTTP proxy for the store and Glue. Without one, HTTPS_PROXY applies.",
		func(text string) (*url.URL, error) { return objectstore.ParseProxy(text, "", "") })
	d.Rule(func() {
		if role.ARN != "" {
			a.namedRole = &role
		}
		if !assumesRole {
			return
		}
		if role.ARN == "" {
			d.Reject(prefix+"client.assume-role.arn", "required by AssumeRoleAwsClientFactory")
		}
		a.credentials.Role, a.region = &role, cmp.Or(role.Region, a.region)
	})
}

// withKeys returns the credentials of a client that may have static keys of its own.
func (a *awsSettings) withKeys(keys awsauth.Options) awsauth.Options {
	o := a.credentials
	o.AccessKey, o.SecretKey, o.SessionToken, o.Settings.Keys = keys.AccessKey, keys.SecretKey, keys.SessionToken, keys.Settings.Keys
	return o
}

// defineKeys declares static keys, which must come as a pair. Their names lack [prefix].
func defineKeys(d *connect.ConfigDef, keys *awsauth.Options, service, id, secret, token string) {
	id, secret = prefix+id, prefix+secret
	keys.Settings.Keys = id + " and " + secret
	d.String(&keys.AccessKey, id, "Static access key for "+service+".")
	d.Password(&keys.SecretKey, secret, "Static secret key for "+service+".")
	d.Password(&keys.SessionToken, prefix+token, "Token of temporary keys for "+service+".")
	d.Rule(func() {
		if keys.AccessKey != "" && keys.SecretKey == "" {
			d.Reject(secret, "required with "+id)
		}
		if keys.AccessKey == "" && keys.SecretKey != "" {
			d.Reject(id, "required with "+secret)
		}
	})
}
