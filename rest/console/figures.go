package console

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const (
	// figuresPath is how a worker asks another for its figures.
	figuresPath = "/millrace/api/figures"
	// figuresTimeout keeps a frozen worker from holding up the answer.
	figuresTimeout = 2 * time.Second
)

// workerFigures is the reply of figuresPath.
type workerFigures struct {
	MemoryBytes *consoleapi.Figure          `json:"memory_bytes,omitempty"`
	Connectors  map[string]*cluster.Figures `json:"connectors"`
}

func (c *Console) figures(r *web.Request) (web.Reply, error) {
	return web.OK(c.ownFigures(cluster.FiguresQuery{Connectors: r.URL.Query()["connector"], Tables: r.Flag("tables", false)})), nil
}

func (c *Console) ownFigures(query cluster.FiguresQuery) workerFigures {
	own := workerFigures{MemoryBytes: residentBytes(), Connectors: c.Reports.Figures(query)}
	for name, figures := range own.Connectors {
		c.mask(c.Configs.LastRead(name), textsOf(figures))
	}
	return own
}

// figuresOf asks a worker, with the login of the request's caller.
func (c *Console) figuresOf(r *web.Request, workerURL string, query cluster.FiguresQuery) (figures workerFigures, _ consoleapi.WorkerState) {
	if workerURL == c.OwnURL {
		return c.ownFigures(query), consoleapi.WorkerAnswered
	}
	ctx, cancel := context.WithTimeout(r.Context(), figuresTimeout)
	defer cancel()
	values := url.Values{"connector": query.Connectors, "tables": {strconv.FormatBool(query.Tables)}, "forward": {"false"}}
	answer, err := c.Relay.Send(ctx, http.MethodGet, workerURL, figuresPath+"?"+values.Encode(), http.Header{"Authorization": r.Header["Authorization"]}, nil)
	switch {
	case err != nil:
		return figures, consoleapi.WorkerSilent
	case answer.Status != http.StatusOK || json.Unmarshal(answer.Body, &figures) != nil:
		return workerFigures{}, consoleapi.WorkerNoFigures
	}
	return figures, consoleapi.WorkerAnswered
}

// residentBytes returns nil except on Linux.
func residentBytes() *consoleapi.Figure {
	text, _ := os.ReadFile("/proc/self/statm") // On an error there are no fields.
	fields := strings.Fields(string(text))
	if len(fields) < 2 {
		return nil
	}
	pages, _ := strconv.ParseFloat(fields[1], 64) // The kernel has written it.
	return &consoleapi.Figure{Value: pages * float64(os.Getpagesize()), At: time.Now()}
}

// textsOf returns every text of the figures that a plugin has written. It first copies what a task may still have.
func textsOf(figures *cluster.Figures) (texts []*string) {
	addNotices := func(notices *[]connect.Notice) {
		*notices = slices.Clone(*notices)
		for i := range *notices {
			texts = append(texts, &(*notices)[i].Message)
		}
	}
	figures.Doubts.Tables = slices.Clone(figures.Doubts.Tables)
	for i := range figures.Doubts.Tables {
		addNotices(&figures.Doubts.Tables[i].Notices)
	}
	for i := range figures.Tasks {
		task := &figures.Tasks[i]
		if task.Summary.Failure != nil {
			task.Summary.Failure = new(*task.Summary.Failure)
			texts = append(texts, &task.Summary.Failure.Message)
		}
		addNotices(&task.Summary.Report.Notices)
		for k := range task.Tables.Tables {
			addNotices(&task.Tables.Tables[k].Notices)
		}
	}
	for _, errors := range figures.Errors {
		for i := range errors {
			texts = append(texts, &errors[i].Message)
		}
	}
	return texts
}

// mask hides a connector's secrets in texts, from every caller: the page may be on a wall.
// It masks them all in one call, since finding the secrets costs far more than replacing them.
func (c *Console) mask(stored state.Connector, texts []*string) {
	if len(texts) == 0 {
		return
	}
	const separator = "\n\x00\n"
	var joined strings.Builder
	for _, text := range texts {
		joined.WriteString(strings.ReplaceAll(*text, "\x00", "\uFFFD") + separator)
	}
	rest := c.Spec.MaskText(joined.String(), stored.Config, stored.TasksConfig)
	for _, text := range texts {
		*text, rest, _ = strings.Cut(rest, separator)
	}
}
