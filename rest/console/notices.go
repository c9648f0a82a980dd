package console

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

const namedTables = 3

// noticeProblems returns a connector's notices, each after the names of its tables. Tables with one message share a problem and a reload.
func noticeProblems(notices []connect.Notice) (problems []consoleapi.Problem) {
	var groups [][]connect.Notice
	for _, n := range notices {
		isSetAside := func(other connect.Notice) bool { return other.Kind == connect.NoticeSetAside && other.Table == n.Table }
		if n.Kind == connect.NoticeStale && slices.ContainsFunc(notices, isSetAside) { // That notice has the cause, and the same remedy.
			continue
		}
		i := slices.IndexFunc(groups, func(group []connect.Notice) bool { return isAlike(group[0], n) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], n)
	}
	for _, group := range groups {
		problems = append(problems, problemOf(joinNotices(group)))
	}
	return problems
}

// isAlike reports whether two notices differ only in their tables.
func isAlike(a, b connect.Notice) bool {
	isSameRemedy := func(a, b connect.Remedy) bool { return a.Action == b.Action && a.Connector == b.Connector }
	return a.Table != "" && b.Table != "" && a.Message == b.Message && a.Passing == b.Passing && slices.EqualFunc(a.Remedies, b.Remedies, isSameRemedy)
}

func joinNotices(alike []connect.Notice) connect.Notice {
	joined := alike[0]
	if joined.Table == "" {
		return joined
	}
	joined.Remedies = slices.Clone(joined.Remedies)
	var tables []string
	for _, n := range alike {
		tables = append(tables, n.Table)
		for i, remedy := range n.Remedies {
			joined.Remedies[i].Tables = distinct(slices.Concat(joined.Remedies[i].Tables, remedy.Tables))
		}
	}
	tables = distinct(tables)
	subject := strings.Join(tables, ", ")
	if len(tables) > namedTables { // A report has only the first notices, so a count could be too low.
		subject = strings.Join(tables[:namedTables], ", ") + " and others"
	}
	joined.Message = subject + ": " + joined.Message
	return joined
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
