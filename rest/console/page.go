package console

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"

	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// pageFiles is the bundle that `make console` writes from the folder web.
//
//go:embed page
var pageFiles embed.FS

// contentPolicy lets the page run only its own files, keeps users' text from becoming markup, and keeps other sites from framing it.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func indexPage(r *web.Request) (web.Reply, error) {
	// The page's links are relative, so that it works behind a proxy, and they need the final slash.
	// Only RequestURI still shows whether the caller has written one.
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasSuffix(path, "/") {
		return web.Reply{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "millrace/")
			w.WriteHeader(http.StatusFound)
		})}, nil
	}
	return embedded("page/index.html")
}

func pageFile(r *web.Request) (web.Reply, error) { return embedded("page/" + r.Param("file")) }

func embedded(name string) (web.Reply, error) {
	if _, err := fs.Stat(pageFiles, name); err != nil {
		return web.Reply{}, web.ErrNotFound
	}
	return web.Reply{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, pageFiles, name)
	})}, nil
}
