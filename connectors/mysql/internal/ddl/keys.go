package ddl

import (
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

type keyKind uint8

const (
	primaryKey keyKind = iota
	primaryKeyIfNone
	// uniqueKey is a clause of its own, and can be the record's key only if no column may be NULL.
	uniqueKey
	// uniqueColumn is a column's attribute, which Debezium takes even if the column may be NULL.
	uniqueColumn
)

type key struct {
	kind    keyKind
	columns []string
	order   int
}

// replaceLostKey gives up a key that two rows could share, since its index is gone or
// allows NULL. Another unique key takes its place, if there is one.
func replaceLostKey(t *tabledef.Table) {
	if len(t.Key) == 0 || t.IsKey(t.Key) {
		return
	}
	t.Key = nil
	if i := slices.IndexFunc(t.Indexes, t.TellsRowsApart); i >= 0 {
		t.Key = t.Indexes[i].Columns
	}
}

// chooseKey follows Debezium, which does not look for another key when the primary key goes.
func (e *edit) chooseKey(t *tabledef.Table, l layout) ([]string, error) {
	var chosen []string
	if !e.dropsPrimaryKey {
		chosen = l.follow(t.Key, l.keySuccessor)
	}
	for _, k := range e.keys {
		if k.kind != primaryKey && len(chosen) > 0 {
			continue
		}
		k.columns = withPeriod(k.columns, t.Period)
		names, err := k.resolve(l)
		if err != nil {
			return nil, err
		}
		if names != nil {
			chosen = names
		}
	}
	return chosen, nil
}

// resolve returns the key's columns, or nil if it cannot be the record's key. Debezium reads
// clauses in turn, so a key does not see what is defined after it.
func (k key) resolve(l layout) ([]string, error) {
	primary := k.kind == primaryKey || k.kind == primaryKeyIfNone
	var names []string
	for _, name := range k.columns {
		i := l.named(name)
		if i < 0 && primary {
			return nil, unknownColumn(name)
		} else if i < 0 {
			return nil, nil
		}
		s := l[i]
		definedLater := s.definition != nil && s.definition.order > k.order
		if primary && !definedLater {
			s.Optional = false
			if s.Default.Kind == tabledef.DefaultNull {
				s.Default = tabledef.Default{}
			}
		}
		if k.kind == uniqueKey && (s.Optional || definedLater && s.oldName == "") {
			return nil, nil
		}
		if !definedLater {
			name = s.Name
		}
		names = append(names, name)
	}
	return names, nil
}
