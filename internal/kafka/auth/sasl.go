package auth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/sysprop"
)

const (
	keyMechanism = "sasl.mechanism"
	keyJAAS      = "sasl.jaas.config"
	// keyJAASFile is a system property in Java, and also a setting of the worker here.
	keyJAASFile = "java.security.auth.login.config"

	passwordExample = `org.apache.kafka.common.security.scram.ScramLoginModule required username="…" password="…";`
)

// mechanisms holds the login modules that go with each mechanism, and an example of its sasl.jaas.config.
var mechanisms = map[string]struct {
	modules []string
	example string
}{
	"PLAIN":         {passwordModules, passwordExample},
	"SCRAM-SHA-256": {passwordModules, passwordExample},
	"SCRAM-SHA-512": {passwordModules, passwordExample},
	"GSSAPI":        {[]string{"Krb5LoginModule"}, `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="…" principal="…";`},
	"OAUTHBEARER":   {[]string{"OAuthBearerLoginModule"}, `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId="…" clientSecret="…";`},
	"AWS_MSK_IAM":   {[]string{"IAMLoginModule"}, `software.amazon.msk.auth.iam.IAMLoginModule required;`},
}

var passwordModules = []string{"PlainLoginModule", "ScramLoginModule"}

// builtInClasses are the Java classes, without their packages, whose work the logins here do.
var builtInClasses = []string{
	"DefaultLogin", "KerberosLogin", "OAuthBearerRefreshingLogin", "SaslClientCallbackHandler", "KerberosClientCallbackHandler",
	"OAuthBearerSaslClientCallbackHandler", "OAuthBearerLoginCallbackHandler", strimziHandler, "IAMClientCallbackHandler", iamTokenHandler,
}

func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// saslSettings are checked only when the protocol has SASL.
type saslSettings struct {
	mechanism, jaas, serviceName string
	oauth                        oauthSettings
}

func (s *saslSettings) define(d *connect.ConfigDef) {
	d.String(&s.mechanism, keyMechanism, "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, GSSAPI (Kerberos), OAUTHBEARER or AWS_MSK_IAM.").Default("GSSAPI")
	d.Password(&s.jaas, keyJAAS, "The login module and its options. Default: the KafkaClient section of the worker's JAAS file.")
	d.String(&s.serviceName, keyServiceName, "The first part of the brokers' Kerberos principals, usually kafka.")
	s.oauth.define(d)
}

// login returns nil if it has refused a setting. It reads no file but the JAAS file and the stores for TLS.
func (s *saslSettings) login(d *connect.ConfigDef) *login {
	var classes []string
	for _, name := range []string{"sasl.client.callback.handler.class", "sasl.login.callback.handler.class", "sasl.login.class"} {
		class := simpleName(d.Props().Get(name))
		if class != "" && !slices.Contains(builtInClasses, class) {
			d.Reject(name, "Java classes cannot run here, and this is none of Kafka's, Strimzi's or AWS's; remove it, and give the login in "+keyJAAS)
		}
		classes = append(classes, class)
	}
	name := strings.ToUpper(cmp.Or(s.mechanism, "GSSAPI"))
	known, ok := mechanisms[name]
	if !ok {
		d.Reject(keyMechanism, name+" is not supported by Millrace; use one of "+strings.Join(slices.Sorted(maps.Keys(mechanisms)), ", "))
		return nil
	}
	entry, file, err := s.entry(d.Props())
	var l *login
	switch {
	case err != nil:
	case !slices.ContainsFunc(known.modules, entry.isModule):
		err = fmt.Errorf("%s does not go with %s=%s (the default is GSSAPI), so change one of the two", entry.module, keyMechanism, name)
	case name == "GSSAPI":
		l, err = kerberosLogin(entry, s.serviceName)
	case name == "AWS_MSK_IAM", name == "OAUTHBEARER" && slices.Contains(classes, iamTokenHandler):
		l, err = iamLogin(entry, name == "OAUTHBEARER")
	case name == "OAUTHBEARER":
		l, err = s.oauth.login(entry, slices.Contains(classes, strimziHandler))
	default:
		l, err = passwordLogin(entry, name)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		d.Reject(refused.key, refused.reason)
		return nil
	}
	if err != nil {
		if file != "" {
			err = fmt.Errorf("it is not set, so the JAAS file %s counts, and %w", file, err)
		}
		d.Reject(keyJAAS, fmt.Sprintf("%v; write %s", err, known.example))
		return nil
	}
	if file != "" && name != "GSSAPI" && name != "AWS_MSK_IAM" { // What those two send is good only for the host that gets it.
		l.uses.workerSecret = "the login in its JAAS file"
	}
	return l
}

// entry returns the login module, and the JAAS file if it comes from there.
func (s *saslSettings) entry(props connect.Props) (_ jaasEntry, file string, err error) {
	if s.jaas != "" {
		entry, err := parseJAAS(s.jaas)
		return entry, "", err
	}
	file = cmp.Or(props.Get(keyJAASFile), sysprop.Get(keyJAASFile))
	if file == "" {
		return jaasEntry{}, "", errors.New("a value is required, unless KAFKA_OPTS names a JAAS file with -D" + keyJAASFile)
	}
	entry, err := readJAASFile(file)
	return entry, file, err
}

// refusal is a problem with a setting that has its own remedy.
type refusal struct{ key, reason string }

func (r refusal) Error() string { return r.key + ": " + r.reason }

func passwordLogin(entry jaasEntry, mechanism string) (*login, error) {
	user, _ := entry.options.Lookup("username")
	password, _ := entry.options.Lookup("password")
	switch {
	case user == "":
		return nil, errors.New("it has no username")
	case password == "":
		return nil, errors.New("it has no password")
	}
	l := &login{remedy: "check the username and password in sasl.jaas.config, and sasl.mechanism"}
	// With tokenauth, the user and the password are a delegation token's id and HMAC.
	credentials := scram.Auth{User: user, Pass: password, IsToken: entry.isTrue("tokenauth")}
	switch mechanism {
	case "SCRAM-SHA-256":
		l.mechanism = credentials.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		l.mechanism = credentials.AsSha512Mechanism()
	default:
		l.mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	}
	return l, nil
}
