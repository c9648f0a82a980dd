package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
)

// CheckRecords fails, with the setting to add, unless a table's records say which change is the latest, and which are deletes.
func CheckRecords(t *table.Table) error {
	source := t.Shards[0].Source.Connector
	block := t.Shards[0].Current().Template.Value.Struct().Get(debezium.FieldSource).Struct()
	switch {
	case block.Get(debezium.SourceOrder).IsNull():
		return fmt.Errorf("its records do not say which change is the latest; set millrace.source.order=true on the source %s", source)
	case t.Metadata.Order == "":
		return errors.New("a transform drops source.order, which says which change is the latest; add source.order to add.fields of ExtractNewRecordState, " +
			"and let the field pass any later transform")
	case t.Metadata.Delete.Field == "":
		return errors.New("a transform drops its deletes; set delete.tombstone.handling.mode=rewrite on ExtractNewRecordState, and let them pass any other transform")
	}
	return nil
}

// Check is [CheckRecords], and also fails unless the records tell the rows and the shards apart.
func Check(t *table.Table) error {
	if err := CheckRecords(t); err != nil {
		return err
	}
	if t.CountsRows() {
		return cmp.Or(t.CheckShards(), checkWholeRows(t))
	}
	err := t.CheckLatest()
	if errors.Is(err, table.ErrNoKey) {
		return errors.New("it has no key, and plain rows do not say which row an update has replaced; add a primary key, " +
			"name a key in the source's message.key.columns, or keep ExtractNewRecordState from this table")
	}
	for _, s := range t.LiveShards() {
		fields := s.Current().Fields
		if i := slices.IndexFunc(fields, func(f *table.Field) bool { return f.IsKey && f.Column.Masked }); i >= 0 {
			return fmt.Errorf("its key's column %s is masked or truncated, so two rows could have the same key; "+
				"take it out of that setting, or name another key in the source's message.key.columns", fields[i].Name)
		}
	}
	return err
}

// checkWholeRows fails if a delete from the binlog might not equal the row that a snapshot has read.
func checkWholeRows(t *table.Table) error {
	for _, s := range t.LiveShards() {
		for _, f := range s.Current().Fields {
			if f.Column != nil && f.Column.CompactJSON {
				return fmt.Errorf("it has no key, and its JSON column %s has another text in the binlog than in a snapshot, so a delete could miss its row; "+
					"set millrace.uniform.values=true on the source %s", f.Name, s.Source.Connector)
			}
		}
	}
	return nil
}
