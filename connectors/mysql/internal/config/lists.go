package config

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// lists is the stored form of the settings that decide which tables are captured.
// The fields named Other are the exclude lists.
type lists struct {
	Databases, OtherDatabases []string `json:",omitempty"`
	Tables, OtherTables       []string `json:",omitempty"`
	BuiltIn                   bool     `json:",omitempty"`
}

// Lists returns the lists of databases and tables as text, for [Filter.AddedSince].
func (f *Filter) Lists() string {
	texts := func(list javaregex.List) (texts []string) {
		for _, re := range list {
			texts = append(texts, re.String())
		}
		return texts
	}
	text, _ := json.Marshal(lists{ // Strings always encode.
		texts(f.databases.include), texts(f.databases.exclude), texts(f.tables.include), texts(f.tables.exclude), !f.ignoreBuiltIn,
	})
	return string(text)
}

// AddedSince returns those of the captured tables that earlier lists left out.
func (f *Filter) AddedSince(earlier string, captured []tabledef.TableID) ([]tabledef.TableID, error) {
	var l lists
	err := json.Unmarshal([]byte(earlier), &l)
	parse := func(expressions []string) javaregex.List {
		list, failure := javaregex.CompileList(expressions)
		err = errors.Join(err, failure)
		return list
	}
	old := Filter{
		databases: includeExclude{parse(l.Databases), parse(l.OtherDatabases)}, tables: includeExclude{parse(l.Tables), parse(l.OtherTables)},
		ignoreBuiltIn: !l.BuiltIn, signalTable: f.signalTable,
	}
	added := slices.DeleteFunc(slices.Clone(captured), old.Captures)
	return added, errors.Join(err, old.Err())
}
