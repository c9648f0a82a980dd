package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// overviewTimeout keeps one silent worker from holding up the page.
const overviewTimeout = 3 * time.Second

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

func (c *Console) overview(r *web.Request) (web.Reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), overviewTimeout)
	defer cancel()
	o := overview{Group: c.GroupID, Warning: c.Warning, MayChange: r.Role >= web.Anonymous, Topics: map[string][]string{}}
	for name := range c.Cluster.Connectors(ctx) {
		o.Topics[name], _ = c.Cluster.Topics(name) // It fails if topic tracking is off, and then the page shows none.
	}
	members, err := c.Cluster.Members(ctx)
	if err != nil {
		o.Problem = err.Error()
	}
	o.Workers = make([]workerOverview, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		asking.Go(func() { o.Workers[i] = c.overviewOf(ctx, member, r.Header.Get("Authorization")) })
	}
	asking.Wait()
	return web.OK(o), nil
}

func (c *Console) overviewOf(ctx context.Context, member cluster.Member, login string) workerOverview {
	w := workerOverview{ID: member.URL, IsLeader: member.IsLeader, Samples: []sample{}}
	if u, err := url.Parse(member.URL); err == nil {
		w.ID = u.Host
	}
	if member.URL == c.OwnURL {
		w.Samples = c.samples()
		return w
	}
	answer, err := c.Relay.Send(ctx, http.MethodGet, member.URL, "/millrace/series?forward=false", http.Header{"Authorization": {login}}, nil)
	if err != nil {
		w.Problem = err.Error()
	} else if answer.Status != http.StatusOK || json.Unmarshal(answer.Body, &w.Samples) != nil {
		w.Problem = fmt.Sprintf("It gives no figures (status %d); a Java worker has none.", answer.Status)
	}
	return w
}
