package catalogconfig

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

// The values of rest.auth.type.
const (
	noLogin    = "none"
	basicLogin = "basic"
	oauthLogin = "oauth2"
	sigV4Login = "sigv4"
)

// restLogin holds the settings of each way to log in to a REST catalog.
type restLogin struct {
	kind, besideSigning string
	signs               bool
	token, credential   string
	audience, resource  string
	user, password      string
	oauth               catalog.OAuthOptions
	signing             catalog.SigningOptions
}

func defineREST(d *connect.ConfigDef, o *catalog.RESTOptions) {
	var login restLogin
	d.String(&o.Prefix, prefix+"prefix", "What a REST catalog's paths have after /v1/. Most catalogs say so themselves.")
	login.define(d)
	d.Unsupported(prefix+"rest.client.proxy.hostname", "remove it, and set HTTPS_PROXY on the worker")
	d.Unsupported(prefix+"rest.client.tls.configurer-impl", "remove it, and name the catalog's CA in the worker's SSL_CERT_FILE")
	refuseUnder(d, "urn:ietf:params:oauth:token-type:", "log in with "+prefix+"token or "+prefix+"credential")
	d.Rule(func() {
		o.Headers = http.Header{}
		for name, value := range d.Props().Under(prefix + "header.") {
			value = strings.TrimSpace(value)
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				d.Reject(prefix+"header."+name, "expected a header's name, and a value on one line")
			}
			o.Headers.Set(name, value)
		}
		login.apply(d, o)
	})
}

func (l *restLogin) define(d *connect.ConfigDef) {
	connect.Enum(d, &l.kind, prefix+"rest.auth.type", "How to log in to a REST catalog. The default is oauth2 if there is a token or a credential.",
		noLogin, basicLogin, oauthLogin, sigV4Login)
	d.Password(&l.token, prefix+"token", "Bearer token for a REST catalog.")
	d.Password(&l.credential, prefix+"credential", "CLIENT_ID:SECRET, with which tokens are fetched and renewed.")
	defineURL(d, &l.oauth.TokenURL, prefix+"oauth2-server-uri", "URL that gives out tokens. The default is the catalog's /v1/oauth/tokens.", parseTokenURL)
	d.String(&l.oauth.Scope, prefix+"scope", "Scope of the tokens.").Default("catalog")
	d.String(&l.audience, prefix+"audience", "Audience of the tokens.")
	d.String(&l.resource, prefix+"resource", "Resource that the tokens are for.")
	d.String(&l.user, prefix+"rest.auth.basic.username", "User of a basic login.")
	d.Password(&l.password, prefix+"rest.auth.basic.password", "Password of a basic login.")
	d.Bool(&l.signs, prefix+"rest.sigv4-enabled", "The same as rest.auth.type=sigv4.").Default("false")
	connect.Enum(d, &l.besideSigning, prefix+"rest.auth.sigv4.delegate-auth-type", "Login that signed requests carry too.", noLogin, basicLogin, oauthLogin).Default(oauthLogin)
	d.String(&l.signing.Service, prefix+"rest.signing-name", "Service that requests are signed for, such as glue or s3tables.").Default("execute-api")
	d.String(&l.signing.Region, prefix+"rest.signing-region", "Region that requests are signed for. The default is client.region.")
	defineKeys(d, &l.signing.Credentials, "signed requests to a REST catalog", "rest.access-key-id", "rest.secret-access-key", "rest.session-token")
}

func parseTokenURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || u.IsAbs() && (u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return "", errors.New("expected a URL such as https://host/oauth/token, without user or password")
	}
	return text, nil
}

func (l *restLogin) apply(d *connect.ConfigDef, o *catalog.RESTOptions) {
	kind := l.kind
	if l.signs || kind == sigV4Login {
		o.Signing, kind = &l.signing, l.besideSigning
	}
	switch {
	case kind == noLogin:
	case kind == basicLogin:
		if l.user == "" {
			d.Reject(prefix+"rest.auth.basic.username", "required for a basic login")
		}
		o.Headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.password)))
	// A credential outlasts a token, so it wins.
	case l.credential != "":
		id, secret, hasID := strings.Cut(l.credential, ":")
		if !hasID {
			id, secret = "", id
		}
		l.oauth.ClientID, l.oauth.Secret, l.oauth.Parameters = id, secret, url.Values{}
		for name, value := range map[string]string{"audience": l.audience, "resource": l.resource} {
			if value != "" {
				l.oauth.Parameters.Set(name, value)
			}
		}
		o.OAuth = &l.oauth
	case !httpguts.ValidHeaderFieldValue(l.token):
		d.Reject(prefix+"token", "expected a token on one line")
	case l.token != "":
		o.Headers.Set("Authorization", "Bearer "+l.token)
	}
}
