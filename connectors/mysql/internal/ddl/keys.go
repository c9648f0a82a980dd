package ddl

import "github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"

type keyKind uint8

const (
	primaryKey keyKind = iota
	primaryKeyIfNone
	// uniqueKey is a clause of its own, and serves only if no column may be NULL.
	uniqueKey
	// uniqueColumn is a column's attribute, and always serves.
	uniqueColumn
)

type key struct {
	kind    keyKind
	columns []string
	order   int
}

// chooseKey follows Debezium, which keeps a unique key after its index is dropped,
// and does not look for another when the primary key goes.
func (e *edit) chooseKey(old *catalog.Table, l layout) ([]string, error) {
	var chosen []string
	if !e.dropsPrimaryKey {
		chosen = l.follow(old.Key, l.keySuccessor)
	}
	for _, k := range e.keys {
		if k.kind != primaryKey && len(chosen) > 0 {
			continue
		}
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

// resolve returns the key's columns, or nil if it does not serve. Debezium reads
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
			if s.Default.Kind == catalog.DefaultNull {
				s.Default = catalog.Default{}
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
