package setup

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

const passwordKey = "database.password"

// section takes keys and values in turn, and leaves out each setting whose value is empty.
func section(pairs ...string) (settings []consoleapi.SetupSetting) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			settings = append(settings, consoleapi.SetupSetting{Key: pair[0], Value: pair[1]})
		}
	}
	return settings
}

// when returns value, or else the empty value, which leaves a setting out.
func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

// connectorOf puts the user's own settings last, in place of any with the same keys.
func connectorOf(name string, own connect.Props, sections ...[]consoleapi.SetupSetting) consoleapi.SetupConnector {
	for i := range sections {
		sections[i] = slices.DeleteFunc(sections[i], func(s consoleapi.SetupSetting) bool {
			_, replaced := own.Lookup(s.Key)
			return replaced
		})
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(own)) {
		pairs = append(pairs, key, own[key])
	}
	sections = slices.DeleteFunc(append(sections, section(pairs...)), func(s []consoleapi.SetupSetting) bool { return len(s) == 0 })
	return consoleapi.SetupConnector{Name: name, Sections: sections}
}

// Config returns a connector's settings, with its name.
func Config(connector consoleapi.SetupConnector) connect.Props {
	config := connect.Props{"name": connector.Name}
	for _, s := range slices.Concat(connector.Sections...) {
		config[s.Key] = s.Value
	}
	return config
}

// converters are named, so that the pipeline does not depend on the workers' own.
func converters() []consoleapi.SetupSetting {
	const json = "org.apache.kafka.connect.json.JsonConverter"
	return section("key.converter", json, "key.converter.schemas.enable", "false", "value.converter", json, "value.converter.schemas.enable", "false")
}

// SurveyConfig returns the config with which a server is to be surveyed. It has the password.
func (p *Pipeline) SurveyConfig(server int) connect.Props {
	config := Config(p.sourceConnector(server, wildcards(p.request.Databases)))
	if password := p.request.Servers[server].Password; password != "" {
		config[passwordKey] = password
	}
	return config
}

// sourceConnector takes the regexes of the databases to capture. It sets no replica id, since the source makes up a free one.
func (p *Pipeline) sourceConnector(server int, databases []string) consoleapi.SetupConnector {
	s, r, d := p.sources[server], &p.request, &p.destination
	sections := [][]consoleapi.SetupSetting{
		section(
			"connector.class", "io.debezium.connector.mysql.MySqlConnector",
			"database.hostname", s.host,
			"database.port", when(s.port != defaultPort, s.port),
			"database.user", r.Servers[server].User,
			passwordKey, p.passwordOf(server),
			"database.ssl.mode", r.TLSMode,
			"database.ssl.truststore", r.TLSAuthority,
			"database.include.list", list(databases),
			"table.exclude.list", list(wildcards(r.Exclude)),
		),
		section(
			"topic.prefix", s.name,
			"millrace.topic.escape.names", "true",
			"topic.creation.default.partitions", "1",
			"topic.creation.default.replication.factor", "-1",
			"schema.history.internal.kafka.topic", "history."+s.name,
			"schema.history.internal.kafka.bootstrap.servers", p.kafka["bootstrap.servers"],
		),
		p.historyLogin(),
		section(
			"snapshot.mode", "when_needed",
			"millrace.snapshot.resumable", "true",
			"millrace.set.aside.bad.tables", "true",
			"millrace.source.order", "true",
			"millrace.source.watermark", "true",
			"millrace.uniform.values", "true",
			"decimal.handling.mode", when(!d.isMirror(), "string"),
			"tombstones.on.delete", when(!d.isMirror() && !d.landsPlainRows(), "false"),
		),
		converters(),
	}
	if d.landsPlainRows() {
		sections = append(sections, section(
			"transforms", "unwrap",
			"transforms.unwrap.type", "io.debezium.transforms.ExtractNewRecordState",
			"transforms.unwrap.delete.tombstone.handling.mode", "rewrite",
			"transforms.unwrap.add.fields", "op,name,db,table,source.order,source.ts_ms,file,pos,row",
		))
	}
	return connectorOf(s.name, r.SourceSettings, sections...)
}

// list joins regexes for a setting that is split at commas.
func list(regexes []string) string {
	escaped := make([]string, len(regexes))
	for i, regex := range regexes {
		escaped[i] = strings.ReplaceAll(regex, ",", `\,`)
	}
	return strings.Join(escaped, ",")
}

// historyLogin repeats the workers' security settings, which the clients of the schema history do not inherit.
func (p *Pipeline) historyLogin() []consoleapi.SetupSetting {
	var pairs []string
	for _, client := range []string{"producer", "consumer"} {
		for _, key := range slices.Sorted(maps.Keys(p.kafka)) {
			pairs = append(pairs, "schema.history.internal."+client+"."+key, when(key != "bootstrap.servers", p.kafka[key]))
		}
	}
	return section(pairs...)
}
