package access

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// corsPolicy lets browser pages of other origins call the API.
type corsPolicy struct{ origins, methods []string }

func (p *corsPolicy) define(d *connect.ConfigDef) {
	d.List(&p.origins, "access.control.allow.origin", "The origins of web pages that may call the API, or *.")
	d.List(&p.methods, "access.control.allow.methods", "The HTTP methods that those web pages may use. Default: GET, POST and HEAD.")
}

func (p *corsPolicy) allows(origin string) bool {
	return origin != "" && (slices.Contains(p.origins, "*") || slices.Contains(p.origins, origin))
}

func (p *corsPolicy) allowedMethods() string {
	return strings.ToUpper(cmp.Or(strings.Join(p.methods, ","), "GET,POST,HEAD"))
}

// CheckOrigin answers the preflight requests of allowed origins, and refuses changes from the pages of all other origins.
func (g *Guard) CheckOrigin(next http.Handler) http.Handler {
	p := &g.config.cors
	crossSite := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); p.allows(origin) {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Allow-Methods", p.allowedMethods())
			w.Header().Set("Access-Control-Allow-Headers", "Accept,Authorization,Content-Type,X-Requested-With")
			w.Header().Set("Vary", "Origin")
			if r.Method == http.MethodOptions {
				return
			}
		} else if crossSite.Check(r) != nil {
			web.Errorf(http.StatusForbidden, "A page of another origin may not change the cluster; list it in access.control.allow.origin.").Reply().Write(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}
