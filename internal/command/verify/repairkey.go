package verify

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/internal/table"
)

var errIrreversible = errors.New("lands in a form that does not tell its value in MySQL")

// tellsValue reports whether a field's canonical text is MySQL's own. It is not if a transform has made something else of the column.
func tellsValue(f *table.Field) bool {
	kind := f.Type.Kind
	fits := map[valueClass]bool{
		numbers: kind.IsNumber(), floats: kind.IsNumber(), moments: kind.HasDate(), spans: kind == table.AsTime,
		octets: kind == table.AsBinary, texts: kind == table.AsText,
	}
	return !f.Column.Masked && fits[classOf(f.Column)]
}

// mysqlText returns the canonical value of one of the keyColumns as this shard's server would print it, with bytes in hex.
func (s *comparedShard) mysqlText(column int, value string) string {
	isBytes := s.currentLayout().keyFields[column].Type.Kind == table.AsBinary
	if isBytes && value != table.NullText && s.keyColumns[column].Type.Kind != table.AsBinary { // Another shard has text there.
		return hex.EncodeToString([]byte(value))
	}
	return value
}

// checkRepairable fails unless the shard's landed keys name its rows in MySQL.
// Otherwise the source would find no row for a key, and send a delete that hides a live one.
func (s *comparedShard) checkRepairable() error {
	for i, f := range s.currentLayout().keyFields {
		if !tellsValue(f) {
			return fmt.Errorf("%s %w", s.keyColumns[i].Name, errIrreversible)
		}
	}
	return nil
}

// repairKey turns the canonical values of a key into what a repair request takes.
func (s *comparedShard) repairKey(values []string) (json.RawMessage, error) {
	if s.unrepairable != nil {
		return nil, s.unrepairable
	}
	key := []byte{'{'}
	for i, f := range s.currentLayout().keyFields {
		var value any = s.mysqlText(i, values[i])
		switch {
		case values[i] == table.NullText && f.Column.NullIsZeroDate:
			value = "0000-00-00"
		case values[i] == table.NullText:
			return nil, fmt.Errorf("%s is NULL", s.keyColumns[i].Name)
		case f.Type.Kind == table.AsBinary:
			value = map[string]any{"hex": value}
		}
		name, _ := json.Marshal(f.Column.SQLName) // Strings cannot fail to encode.
		text, _ := json.Marshal(value)
		key = append(append(append(append(key, name...), ':'), text...), ',')
	}
	key[len(key)-1] = '}'
	return key, nil
}
