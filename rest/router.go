package rest

import (
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// router finds the handler of a request. The method that adds a route decides who may call it.
type router struct {
	*dispatcher
	mux *mux.Router
}

func newRouter(d *dispatcher) router {
	refuseWith := func(refusal *web.Error) http.Handler {
		return d.serve(func(r *web.Request) (web.Reply, error) {
			if r.Role == web.NonLocal {
				return web.Reply{}, access.ErrNonLocal
			}
			return refusal.Reply(), nil
		}, maxBodyBytes)
	}
	// A connector's name may hold a slash or be two dots, so paths are matched as they were sent.
	routes := mux.NewRouter().UseEncodedPath().SkipClean(true)
	routes.NotFoundHandler = refuseWith(web.ErrNotFound)
	routes.MethodNotAllowedHandler = refuseWith(web.Errorf(http.StatusMethodNotAllowed, "HTTP 405 Method Not Allowed"))
	return router{dispatcher: d, mux: routes}
}

// add adds a route for the callers whose role allows its method.
func (r router) add(method, path string, handle web.Handler) {
	methods := []string{method}
	if method == http.MethodGet {
		methods = append(methods, http.MethodHead)
	}
	r.mux.Handle(path, r.serve(access.Authorized(handle), maxBodyBytes)).Methods(methods...)
}

// addPublic adds a GET route for everyone.
func (r router) addPublic(path string, handle web.Handler) {
	r.mux.Handle(path, r.serve(handle, maxBodyBytes)).Methods(http.MethodGet, http.MethodHead)
}

// addSigned adds a route for the other workers.
func (r router) addSigned(method, path string, handle web.Handler) {
	r.mux.Handle(path, r.serve(r.guard.Signed(handle), maxSignedBodyBytes)).Methods(method)
}

// ServeHTTP ignores a slash at the end of the path, as Connect does.
func (r router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if path := request.URL.EscapedPath(); len(path) > 1 && strings.HasSuffix(path, "/") {
		request.URL.Path = strings.TrimSuffix(request.URL.Path, "/")
		request.URL.RawPath = strings.TrimSuffix(path, "/")
	}
	r.mux.ServeHTTP(w, request)
}
