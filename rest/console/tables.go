package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

func (c *Console) tables(r *web.Request) (web.Reply, error) {
	query := r.URL.Query()
	offset, offsetErr := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if offsetErr != nil || limitErr != nil || offset < 0 || limit < 1 || limit > consoleapi.MaxTables {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "offset must be a number from 0, and limit one from 1 to %d.", consoleapi.MaxTables)
	}
	s, f, err := c.startSurveyFor(r)
	if err != nil {
		return web.Reply{}, err
	}
	related := s.links()[f.stored.Name]
	c.finishSurvey(r, s, cluster.FiguresQuery{Connectors: append([]string{f.stored.Name}, related...), Tables: true})
	c.prepare(f)
	wanted := strings.ToLower(strings.TrimSpace(query.Get("q")))
	tables := slices.DeleteFunc(s.tablesOf(f, related), func(t consoleapi.Table) bool { return !strings.Contains(strings.ToLower(t.Name), wanted) })
	page := tables[min(offset, len(tables)):]
	return web.OK(consoleapi.Tables{Now: s.now, Total: len(tables), Tables: page[:min(limit, len(page))], Problem: s.whyTablesAreMissing(f)}), nil
}

func (s *survey) whyTablesAreMissing(f *facts) string {
	if f.stored.Target == state.TargetStopped {
		return "A stopped connector lists only the tables that were in trouble when it stopped. A worker that has restarted since knows only which are set aside."
	}
	for id := range f.stored.Tasks {
		if _, isReported := f.tasks[id]; !isReported {
			return cmp.Or(oneLine(s.judgeTask(f, id).Text), "The worker of a task gives no figures.")
		}
	}
	return ""
}

func (c *Console) columns(r *web.Request) (web.Reply, error) {
	stored, err := c.Configs.Connector(r.Context(), connectorOf(r))
	if err != nil {
		return web.Reply{}, err
	}
	if c.kindOf(stored.Config) != consoleapi.KindSource {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "%s is a sink; ask its source for a table's columns.", stored.Name)
	}
	name := r.URL.Query().Get("table")
	definitions, err := c.Reports.Definitions(r.Context(), stored.Name, name)
	if err != nil {
		return web.Reply{}, err
	}
	reply := consoleapi.Columns{Now: time.Now(), Name: name, Columns: []consoleapi.Column{}}
	for _, column := range definitions[len(definitions)-1].Columns {
		reply.Columns = append(reply.Columns, consoleapi.Column{
			Name: column.Name, Type: column.Type, NotNull: column.NotNull, InKey: column.Key, Masked: column.Masked, Comment: column.Comment,
		})
	}
	for _, d := range slices.Backward(definitions) {
		reply.History = append(reply.History, consoleapi.Definition{At: optional(d.Since), Position: d.Position, Changes: append([]string{}, d.Changes...)})
	}
	return web.OK(reply), nil
}
