package table

import "github.com/millrace-cdc/millrace/internal/debezium"

// TraitsOf returns the traits of each of a table's shards, in their order. It uses the sources' routes.
func (p *GapPolicy) TraitsOf(t *Table) []ShardTraits {
	isComparable := (t.Metadata.Order != "" || t.Metadata.HasPosition()) && t.CheckShards() == nil
	traits := make([]ShardTraits, len(t.Shards))
	for i, s := range t.Shards {
		read, err := landExample(s.Source.Route, s.Current().TableVersion, debezium.OpRead)
		traits[i] = ShardTraits{
			Dropped: s.Dropped, KeepsRemovedRows: p.KeepsRemovedRows(s.ID.Name()),
			ReadsLand: err == nil && read.Line != nil && read.Record.Topic == t.Name,
			HasOrder:  t.Metadata.Order != "", Comparable: isComparable,
		}
	}
	return traits
}
