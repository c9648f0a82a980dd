package auth

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
	"github.com/millrace-cdc/millrace/internal/java/sysprop"
)

const (
	keyTokenURL      = "sasl.oauthbearer.token.endpoint.url"
	keyAssertionFile = "sasl.oauthbearer.assertion.file"
	keyRetriever     = "sasl.oauthbearer.jwt.retriever.class"
	strimziHandler   = "JaasClientOauthLoginCallbackHandler"

	clientAssertionType = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
)

// oauthSettings are Kafka's settings for OAUTHBEARER.
type oauthSettings struct {
	url, clientID, clientSecret, scope, assertionFile, retriever string
	encodeHeader                                                 bool
}

func (s *oauthSettings) define(d *connect.ConfigDef) {
	d.String(&s.url, keyTokenURL, "Where to get OAuth tokens: the issuer's token endpoint, or a file: URL of a file that holds the token.")
	d.String(&s.clientID, "sasl.oauthbearer.client.credentials.client.id", "The OAuth client. Default: clientId in sasl.jaas.config.")
	d.Password(&s.clientSecret, "sasl.oauthbearer.client.credentials.client.secret", "Its secret. Default: clientSecret in sasl.jaas.config.")
	d.String(&s.scope, "sasl.oauthbearer.scope", "The scope to ask for. Default: scope in sasl.jaas.config.")
	d.String(&s.assertionFile, keyAssertionFile, "A file with a signed JWT that proves who the client is, in place of a secret.")
	d.Class(&s.retriever, keyRetriever, "Kafka's JwtBearerJwtRetriever sends the assertion as a grant of its own. Its other retrievers need not be named.")
	d.Bool(&s.encodeHeader, "sasl.oauthbearer.header.urlencode", "Whether the client's id and secret are URL-encoded before they are sent.").Default("false")
}

func (s *oauthSettings) login(entry jaasEntry, isStrimzi bool) (*login, error) {
	var (
		source     tokenSource
		extensions connect.Props
		ssl        = entry.options
		uses       = resources{key: keyTokenURL}
		err        error
	)
	if isStrimzi {
		options, inherited := strimziOptions(entry)
		uses.key, ssl, extensions = keyJAAS, options, options.Under("sasl.extension.")
		if inherited {
			uses.workerSecret = "the login in its OAUTH_* variables"
		}
		source, err = strimziSource(options)
	} else {
		extensions = entry.options.Under("extension_")
		source, err = s.source(entry.options)
	}
	if err != nil {
		return nil, err
	}
	if source.url != "" {
		source.tls, err = endpointTLS(ssl)
		if err == nil {
			_, err = source.tls.Client()
		}
		if err != nil {
			return nil, refusal{keyJAAS, "the token endpoint's " + err.Error()}
		}
		if parsed, err := url.Parse(source.url); err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, refusal{uses.key, "expected a token endpoint such as https://HOST/PATH, without a login in it"}
		}
	}
	uses.url, uses.file = source.url, source.file
	mechanism := oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source.token(ctx)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	})
	return &login{
		mechanism: mechanism, origin: fmt.Sprint(source.key(), extensions), forget: source.forget, uses: uses,
		remedy: "check that it expects the token's issuer, audience and scope, and that the clocks of both machines are right",
	}, nil
}

func (s *oauthSettings) source(options connect.Props) (tokenSource, error) {
	if s.url == "" {
		return tokenSource{}, refusal{keyTokenURL, "required with OAUTHBEARER, unless sasl.login.callback.handler.class is Strimzi's or AWS's"}
	}
	if file := fileOf(s.url); file != "" {
		return tokenSource{file: file}, nil
	}
	id, secret := cmp.Or(s.clientID, options.Get("clientId")), cmp.Or(s.clientSecret, options.Get("clientSecret"))
	source := tokenSource{url: s.url, file: s.assertionFile, form: url.Values{}}
	setIfGiven(source.form, "scope", cmp.Or(s.scope, options.Get("scope")))
	switch retriever := simpleName(s.retriever); {
	case !slices.Contains([]string{"", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "JwtBearerJwtRetriever"}, retriever):
		return source, refusal{keyRetriever, "Java classes cannot run here; have a program of yours keep the token in a file, and name that in " + keyTokenURL}
	case s.assertionFile != "" && retriever == "JwtBearerJwtRetriever":
		source.form.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
		source.fileField = "assertion"
	case s.assertionFile != "":
		setIfGiven(source.form, "client_id", id)
		source.form.Set("client_assertion_type", clientAssertionType)
		source.fileField = "client_assertion"
	case id == "" || secret == "":
		return source, fmt.Errorf("it needs clientId and clientSecret, unless sasl.oauthbearer.client.credentials.* or %s is set "+
			"(Millrace does not sign assertions with a private key)", keyAssertionFile)
	case s.encodeHeader:
		source.user, source.password = url.QueryEscape(id), url.QueryEscape(secret)
	default:
		source.user, source.password = id, secret
	}
	return source, nil
}

// strimziNames are the options of Strimzi's handler that have an effect here, without their prefix "oauth.".
var strimziNames = []string{
	"token.endpoint.uri", "client.id", "client.secret", "scope", "audience", "max.token.expiry.seconds",
	"access.token", "access.token.location", "refresh.token", "refresh.token.location",
	"client.assertion", "client.assertion.location", "client.assertion.type", "password.grant.username", "password.grant.password",
	"ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.certificates", "ssl.endpoint.identification.algorithm",
}

// strimziOptions lets system properties and variables override the options, as Strimzi does, and reports whether one did.
func strimziOptions(entry jaasEntry) (_ connect.Props, inherited bool) {
	overrides := connect.Props{}
	for _, name := range strimziNames {
		if value := cmp.Or(sysprop.Get("oauth."+name), os.Getenv("OAUTH_"+strings.ToUpper(strings.ReplaceAll(name, ".", "_")))); value != "" {
			overrides[name] = value
		}
	}
	return entry.options.Under("oauth.").With(overrides), len(overrides) > 0
}

func strimziSource(options connect.Props) (tokenSource, error) {
	if file, token := options.Get("access.token.location"), options.Get("access.token"); file != "" || token != "" {
		return tokenSource{file: file, fixed: token}, nil
	}
	id, secret := options.Get("client.id"), options.Get("client.secret")
	source := tokenSource{url: options.Get("token.endpoint.uri"), form: url.Values{}}
	if source.url == "" || id == "" {
		return source, refusal{keyJAAS, "Strimzi's handler needs the options oauth.token.endpoint.uri and oauth.client.id, or oauth.access.token.location"}
	}
	seconds, _ := strconv.ParseUint(options.Get("max.token.expiry.seconds"), 10, 31) // Any other value sets no limit.
	source.longestUse = time.Duration(seconds) * time.Second
	setIfGiven(source.form, "scope", options.Get("scope"))
	setIfGiven(source.form, "audience", options.Get("audience"))
	if secret != "" {
		source.user, source.password = id, secret
	} else {
		source.form.Set("client_id", id)
	}
	// sends makes a form's field of an option, or of the file that its twin names.
	sends := func(option, field string) bool {
		source.file, source.fileField = options.Get(option+".location"), field
		setIfGiven(source.form, field, options.Get(option))
		return source.file != "" || source.form.Has(field)
	}
	switch {
	case sends("refresh.token", "refresh_token"):
		source.form.Set("grant_type", "refresh_token")
	case options.Get("password.grant.username") != "":
		source.form.Set("grant_type", "password")
		source.form.Set("username", options.Get("password.grant.username"))
		source.form.Set("password", options.Get("password.grant.password"))
	case secret != "":
	case sends("client.assertion", "client_assertion"):
		source.form.Set("client_assertion_type", cmp.Or(options.Get("client.assertion.type"), clientAssertionType))
	default:
		return source, refusal{keyJAAS, "Strimzi's handler needs the option oauth.client.secret, or a refresh token, an assertion or a password"}
	}
	return source, nil
}

func setIfGiven(form url.Values, field, value string) {
	if value != "" {
		form.Set(field, value)
	}
}

// endpointTLS reads the ssl.* options of a login module. Without a trust store there, the JVM's counts, and then the system's.
func endpointTLS(options connect.Props) (*keystore.SSL, error) {
	if options.Get("ssl.truststore.location") == "" && options.Get("ssl.truststore.certificates") == "" {
		options = options.With(connect.Props{
			"ssl.truststore.location": sysprop.Get("javax.net.ssl.trustStore"), "ssl.truststore.password": sysprop.Get("javax.net.ssl.trustStorePassword"),
		})
	}
	ssl := new(keystore.SSL)
	return ssl, connect.Parse(ssl, options)
}
