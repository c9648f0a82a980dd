package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// Plan takes the survey of each of the request's servers. That of a server which did not answer has only a fault.
func (p *Pipeline) Plan(surveys []*survey.Server) consoleapi.SetupPlan {
	var f findings
	p.checkServers(surveys, &f)
	if slices.ContainsFunc(surveys, func(s *survey.Server) bool { return s.Version == "" }) {
		return NewPlan(f) // Decisions about some of the servers could be wrong for all.
	}
	var shards []*shard
	for i, s := range surveys {
		for t := range s.Tables {
			shards = append(shards, newShard(when(len(surveys) > 1, p.sources[i].label), &s.Tables[t]))
		}
		p.recall(i, shards[len(shards)-len(s.Tables):])
	}
	slices.SortFunc(shards, func(a, b *shard) int { return strings.Compare(a.definition.Topic, b.definition.Topic) })
	findShards(shards, &p.request, &f)
	p.checkTables(shards, &f)
	tables, renames := p.nameTables(shards, &f)
	checkMoves(shards, &f)
	timeZone := p.timeZone(surveys, &f)

	var connectors []consoleapi.SetupConnector
	var servers []consoleapi.SetupServerFacts
	for i, s := range surveys {
		regexes := p.databaseRegexes(s, shards)
		databases := p.checkDatabases(i, surveys, regexes, &f)
		connectors = append(connectors, p.sourceConnector(i, regexes))
		servers = append(servers, consoleapi.SetupServerFacts{
			Address: p.sources[i].address(), Version: s.Version, Databases: databases[:min(len(databases), consoleapi.MaxTables)], Tables: len(s.Tables),
		})
	}
	plan := NewPlan(f)
	plan.Servers, plan.TableCount = servers, len(tables)
	plan.Tables = append(plan.Tables, tables[:min(len(tables), consoleapi.MaxTables)]...)
	if !slices.ContainsFunc(f, Blocks) {
		connectors = append(connectors, p.sinkConnector(append(p.routers(shards), renames...), timeZone))
		plan.Connectors, plan.Secrets = connectors, secretsOf(connectors)
	}
	return plan
}

func (p *Pipeline) checkServers(surveys []*survey.Server, f *findings) {
	addressOf := map[string]string{}
	for i, s := range surveys {
		address := p.sources[i].address()
		for _, fault := range s.Faults {
			severity := consoleapi.SetupProblem
			if fault.Tolerable {
				severity = consoleapi.SetupWarning
			}
			f.add(finding{Severity: severity, Server: address, Text: fault.Text, Statements: fault.Statements, Variable: when(fault.IsLogin, OwnPassword(p.sources[i].name))})
		}
		if first := addressOf[s.Identity]; first != "" && s.Identity != "" {
			f.problem("servers", first+" and "+address+" are one server, whose rows would all appear twice. Leave one out.")
		}
		addressOf[s.Identity] = address
		for j, other := range surveys {
			if i != j && isCopy(s, other, p.sources[j].address(), j < i) && shareATable(s, other) {
				f.problem("servers", address+" replicates the rows that "+p.sources[j].address()+" has, so they would appear twice. Leave one out.")
			}
		}
	}
}

// isCopy reports whether s replicates the other server or, if siblings count, a server that the other replicates too.
func isCopy(s, other *survey.Server, otherAddress string, siblings bool) bool {
	return slices.ContainsFunc(s.Primaries, func(p survey.Primary) bool {
		return p.Address == otherAddress || p.UUID != "" && p.UUID == other.UUID || siblings && slices.Contains(other.Primaries, p)
	})
}

func shareATable(a, b *survey.Server) bool {
	names := map[[2]string]bool{}
	for _, t := range a.Tables {
		names[[2]string{t.Database, t.Name}] = true
	}
	return slices.ContainsFunc(b.Tables, func(t survey.Table) bool { return names[[2]string{t.Database, t.Name}] })
}

// checkTables names the tables that cannot be captured, and those that need care.
func (p *Pipeline) checkTables(shards []*shard, f *findings) {
	var faults findings
	exclude := func(s *shard, text string) {
		faults.add(finding{Severity: consoleapi.SetupProblem, Field: "exclude", Value: s.database.text + "." + s.table.text, Text: text})
	}
	for _, s := range shards {
		if s.definition.Fault != "" {
			exclude(s, fmt.Sprintf("%s cannot be captured: %s.", s, s.definition.Fault))
		}
	}
	// Kafka refuses a topic that differs from another only in dots and underscores.
	for _, group := range groupBy(shards, func(s *shard) string { return strings.ReplaceAll(s.definition.Topic, ".", "_") }) {
		if len(group) > 1 {
			exclude(group[1], fmt.Sprintf("Kafka cannot tell the topics of %s and %s apart. Capture one of them in another pipeline.", group[0], group[1]))
		}
	}
	f.addSome(faults, "tables cannot be captured")

	having := func(trait func(*survey.Table) bool) string {
		return Some(texts(slices.DeleteFunc(slices.Clone(shards), func(s *shard) bool { return s.definition.Fault != "" || !trait(s.definition) }), (*shard).logicalName))
	}
	if names := having(func(t *survey.Table) bool { return len(t.Key) == 0 }); names != "" {
		outcome := "Such a table is kept by whole rows, equal ones included."
		if p.destination.landsPlainRows() {
			outcome = "The changes of such a table land, but they do not say which row an update has replaced."
		}
		f.note("", "No key: "+names+". "+outcome+" While it is loaded, the server's other changes wait. A primary key avoids that.")
	}
	if names := having(func(t *survey.Table) bool { return t.Cascades }); names != "" {
		f.note("", "Changed by a foreign key's cascade: "+names+". The binlog has no rows for that, so such a table is loaded again "+
			"after a row of its parent is deleted or gets another key. It shows as suspect until then.")
	}
}

// timeZone returns the zone in which a bucket's views show the digits that MySQL shows. A mirror stores instants, and needs none.
func (p *Pipeline) timeZone(surveys []*survey.Server, f *findings) string {
	if p.destination.isMirror() {
		return ""
	}
	if p.request.TimeZone != "" {
		if _, err := javatime.ParseZone(p.request.TimeZone); err != nil {
			f.problem("time_zone", "The time zone is unknown: "+err.Error()+".")
		}
		return p.request.TimeZone
	}
	var zones []string
	for i, s := range surveys {
		zone, err := javatime.ParseZone(s.TimeZone)
		if err != nil {
			f.missing("time_zone", p.sources[i].address()+" does not tell the name of its time zone, which is needed, such as Europe/Berlin.")
			return ""
		}
		zones = append(zones, zone.String())
	}
	zones = distinct(zones)
	if len(zones) > 1 {
		f.missing("time_zone", "The servers have the time zones "+Some(zones)+". One is needed for the directories and views.")
	} else if zones[0] != "UTC" {
		f.note("time_zone", "The directories and views have the servers' time zone, "+zones[0]+".")
	}
	return zones[0]
}
