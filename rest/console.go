package rest

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
)

//go:embed console
var pageFiles embed.FS

const (
	// pagePolicy lets the page run only its own files, keeps users' text from becoming markup, and bars framing.
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
	// overviewTimeout keeps one silent worker from holding up the page.
	overviewTimeout = 3 * time.Second
)

func statusPage(r *request) (reply, error) {
	// The page's links are relative, so that it works behind a proxy, and they need the final slash.
	if path, _, _ := strings.Cut(r.RequestURI, "?"); !strings.HasSuffix(path, "/") {
		return reply{handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "millrace/")
			w.WriteHeader(http.StatusFound)
		})}, nil
	}
	return servePageFile("index.html")
}

func pageFile(r *request) (reply, error) { return servePageFile(r.param("file")) }

func servePageFile(name string) (reply, error) {
	if _, err := fs.Stat(pageFiles, "console/"+name); err != nil {
		return reply{}, failure(http.StatusNotFound, "HTTP 404 Not Found")
	}
	return reply{handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, pageFiles, "console/"+name)
	})}, nil
}

// overview is what the page needs beyond Connect's API.
type overview struct {
	Group string `json:"group"`
	// Warning says that the API is open to the network.
	Warning   string              `json:"warning,omitempty"`
	MayChange bool                `json:"may_change"`
	Workers   []workerOverview    `json:"workers"`
	Topics    map[string][]string `json:"topics"`
	// Problem says why there are no workers.
	Problem string `json:"problem,omitempty"`
}

type workerOverview struct {
	ID       string   `json:"id"`
	IsLeader bool     `json:"leader"`
	Samples  []sample `json:"samples"`
	// Problem says why there are no samples.
	Problem string `json:"problem,omitempty"`
}

func (a *api) overview(r *request) (reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), overviewTimeout)
	defer cancel()
	o := overview{Group: a.spec.GroupID, MayChange: r.role >= anonymous, Topics: map[string][]string{}}
	if a.exposed {
		o.Warning = openWarning
	}
	for name := range a.worker.Connectors(ctx) {
		o.Topics[name], _ = a.worker.Topics(name) // none are known without topic tracking
	}
	members, err := a.worker.Members(ctx)
	if err != nil {
		o.Problem = err.Error()
	}
	o.Workers = make([]workerOverview, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		asking.Go(func() { o.Workers[i] = a.overviewOf(ctx, member, r.Header.Get("Authorization")) })
	}
	asking.Wait()
	return ok(o), nil
}

func (a *api) overviewOf(ctx context.Context, member cluster.Member, login string) workerOverview {
	w := workerOverview{ID: member.URL, IsLeader: member.IsLeader, Samples: []sample{}}
	if u, err := url.Parse(member.URL); err == nil {
		w.ID = u.Host
	}
	if member.URL == a.identity.URL {
		w.Samples = a.samples()
		return w
	}
	answer, err := a.askWorker(ctx, http.MethodGet, member.URL, "/millrace/series?forward=false", http.Header{"Authorization": {login}}, nil)
	if err != nil {
		w.Problem = err.Error()
	} else if answer.status != http.StatusOK || json.Unmarshal(answer.body, &w.Samples) != nil {
		w.Problem = fmt.Sprintf("It gives no figures (status %d); a Java worker has none.", answer.status)
	}
	return w
}
