package setup

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// databaseRegexes returns a source's list of databases, which is empty for all. The binlog also has the rows
// of the databases that the account may not read, so the list of such an account names the others.
func (p *Pipeline) databaseRegexes(s *survey.Server, shards []*shard) []string {
	if len(p.request.Databases) > 0 || s.ReadsAll {
		return wildcards(p.request.Databases)
	}
	numberedAlike := func(n name) string { return literal(n.stem().text) + n.numberRegex() }
	isMerged := map[string]bool{}
	for _, group := range groupBy(shards, func(t *shard) string { return when(t.mergedDatabase, t.database.text) }) {
		isMerged[numberedAlike(group[0].database)] = true
	}
	var regexes []string
	for _, database := range s.Databases {
		switch n := newName(database.Name, database.Name); {
		case !database.Readable:
		case isMerged[numberedAlike(n)]:
			regexes = append(regexes, numberedAlike(n))
		default:
			regexes = append(regexes, literal(n.text))
		}
	}
	return distinct(regexes)
}

// checkDatabases returns the names of the databases that a server's list captures.
func (p *Pipeline) checkDatabases(server int, surveys []*survey.Server, regexes []string, f *findings) []string {
	s, address := surveys[server], p.sources[server].address()
	add := func(severity consoleapi.SetupSeverity, text string, statements ...string) {
		f.add(finding{Severity: severity, Server: address, Text: text, Statements: statements})
	}
	if len(regexes) == 0 && !s.ReadsAll {
		add(consoleapi.SetupProblem, "The account may not read the whole of any database.", s.GrantSelect("*"))
		return []string{}
	}
	captured, listed := []string{}, matcher(strings.Join(regexes, "|"))
	var unreadable, grants, unlogged []string
	var option string
	for _, database := range s.Databases {
		if len(regexes) > 0 && !listed.MatchString(database.Name) {
			continue
		}
		captured = append(captured, database.Name)
		if !database.Readable {
			unreadable, grants = append(unreadable, database.Name), append(grants, s.GrantSelect(p.requestedAs(database.Name)))
		}
		if database.LeftOutBy != "" {
			unlogged, option = append(unlogged, database.Name), database.LeftOutBy
		}
	}
	if len(unreadable) > 0 {
		add(consoleapi.SetupProblem, "The account may not read all of "+Some(unreadable)+".", distinct(grants)...)
	}
	if len(unlogged) > 0 {
		f.add(finding{Severity: consoleapi.SetupProblem, Server: address, Field: "databases",
			Text: option + " keeps " + Some(unlogged) + " out of the binlog. Restart the server without that option, or choose other databases."})
	}
	unseen := p.checkRequested(server, surveys, len(captured) == 0, f)
	switch {
	case len(p.request.Databases) == 0 && !s.ReadsAll:
		add(consoleapi.SetupNote, "Only the databases that the account may read are captured.")
	case len(s.Tables) == 0 && len(unreadable) == 0 && !unseen:
		add(consoleapi.SetupWarning, "There is no table to capture yet.")
	}
	return captured
}

// requestedAs returns the requested name that matches a database, so that one grant covers its later shards too.
func (p *Pipeline) requestedAs(database string) string {
	for i, regex := range wildcards(p.request.Databases) {
		if strings.Contains(p.request.Databases[i], "*") && matcher("(?-i)"+regex).MatchString(database) {
			return p.request.Databases[i]
		}
	}
	return database
}

// checkRequested reports whether a server lacks a requested database that it should have, or may be hiding it from the account.
func (p *Pipeline) checkRequested(server int, surveys []*survey.Server, capturesNothing bool, f *findings) (unseen bool) {
	s := surveys[server]
	for i, regex := range wildcards(p.request.Databases) {
		m, requested := matcher(regex), p.request.Databases[i]
		has := func(s *survey.Server) bool {
			return slices.ContainsFunc(s.Databases, func(d survey.Database) bool { return m.MatchString(d.Name) })
		}
		if has(s) {
			continue
		}
		found := finding{Severity: consoleapi.SetupWarning, Server: p.sources[server].address()}
		if capturesNothing || !slices.ContainsFunc(surveys, has) {
			found.Severity = consoleapi.SetupProblem
		}
		switch {
		case !s.ReadsAll:
			found.Text, found.Statements = "The account sees no database "+requested+". If there is one, grant it.", []string{s.GrantSelect(requested)}
		case found.Severity == consoleapi.SetupProblem:
			var names []string
			for _, database := range s.Databases {
				names = append(names, database.Name)
			}
			found.Text, found.Field = "There is no database "+requested+"."+when(len(names) > 0, " The server has "+Some(names)+". In a name, * stands for any text."), "databases"
		default:
			continue
		}
		f.add(found)
		unseen = true
	}
	return unseen
}
