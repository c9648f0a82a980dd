package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// shard is one MySQL table, and what has been decided about it.
type shard struct {
	definition *survey.Table
	// server is the source's label, or "" if the pipeline has only one.
	server          string
	database, table name
	// shape is the same for tables with the same columns and key.
	shape string
	// mergedDatabase and mergedTable mean that the name loses its number.
	mergedDatabase, mergedTable bool
	// apart means that the table stays apart from those with the same name in other databases or on other servers.
	apart bool
	// landsIn is the name of its table in the warehouse.
	landsIn string
	earlier placement
}

func newShard(server string, t *survey.Table) *shard {
	parts := append(strings.Split(t.Topic, "."), "", "") // A topic that is cut short may lack its last part.
	return &shard{
		definition: t, server: server, database: newName(t.Database, parts[1]), table: newName(t.Name, parts[2]),
		shape: fmt.Sprintf("%q %q", slices.Sorted(slices.Values(t.Columns)), t.Key),
	}
}

func (s *shard) String() string {
	return s.database.text + "." + s.table.text + when(s.server != "", " on "+s.server)
}

func (s *shard) logicalDatabase() name {
	if s.mergedDatabase {
		return s.database.stem()
	}
	return s.database
}

func (s *shard) logicalTable() name {
	if s.mergedTable {
		return s.table.stem()
	}
	return s.table
}

func (s *shard) logicalName() string { return s.logicalDatabase().text + "." + s.logicalTable().text }

func (s *shard) logicalTopic() string {
	return s.logicalDatabase().topic + "." + s.logicalTable().topic
}

// groupBy returns the groups in the order of their keys. It leaves out the shards whose key is empty.
func groupBy(shards []*shard, key func(*shard) string) (groups [][]*shard) {
	byKey := map[string][]*shard{}
	for _, s := range shards {
		k := key(s)
		byKey[k] = append(byKey[k], s)
	}
	delete(byKey, "")
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[k])
	}
	return groups
}

// texts returns the distinct texts of some shards, in order.
func texts(shards []*shard, text func(*shard) string) []string {
	all := make([]string, len(shards))
	for i, s := range shards {
		all[i] = text(s)
	}
	return distinct(all)
}
