package verify

import (
	"encoding/json"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// alterations counts the values of a shard that a setting or a transform changes on their way to the files.
type alterations struct {
	shard *comparedShard
	// fields has the field of each of the version's columns, or nil for one that does not land.
	fields  []*table.Field
	found   []*alteration
	byCause map[columnCause]*alteration
	// ofKey is nil unless a value of the key is altered beyond recovery.
	ofKey error
}

type columnCause struct{ column, cause string }

// alteration is a change to one column's values. Its JSON form is documented.
type alteration struct {
	Shard  shardName `json:"shard"`
	Column string    `json:"column"`
	Cause  string    `json:"cause"`
	Rows   int       `json:"rows"`
	// Example is the key of one such row.
	Example string `json:"example"`
}

func newAlterations(s *comparedShard) *alterations {
	byColumn := map[*connect.Column]*table.Field{}
	for _, f := range s.Current().Fields {
		byColumn[f.Column] = f
	}
	a := &alterations{shard: s, byCause: map[columnCause]*alteration{}}
	for i := range s.Current().Columns {
		a.fields = append(a.fields, byColumn[&s.Current().Columns[i]])
	}
	return a
}

func (a *alterations) check(read *connect.TableRow, landed table.Row, key []byte) {
	for i, sent := range read.Values {
		column, f, cause := &a.shard.Current().Columns[i], a.fields[i], read.AlteredBy[i]
		if f != nil && cause == "" {
			cause = alteredAfterSource(f, sent, landed[f.RowName])
		}
		if cause == "" {
			continue
		}
		id := columnCause{column.Name, cause}
		if a.byCause[id] == nil {
			a.byCause[id] = &alteration{Shard: shardName(a.shard.ID), Column: column.Name, Cause: cause, Example: a.shard.describeKey(keyValues(key))}
			a.found = append(a.found, a.byCause[id])
			if f != nil && f.IsKey && !f.MayWrap() {
				a.ofKey = fmt.Errorf("%s is altered by %s", column.Name, cause)
			}
		}
		a.byCause[id].Rows++
	}
}

// alteredAfterSource names what made a value land as another than the source sent, or returns "".
func alteredAfterSource(f *table.Field, sent connect.Value, landed json.RawMessage) string {
	isPlainText := sent.Type() == connect.TypeString && f.Column.Schema.Name == ""
	switch {
	case sent.IsNull() && !table.IsNull(landed):
		return "replace.null.with.default=true"
	case isPlainText && (table.IsNull(landed) || table.TextOf(landed) != sent.Text()):
		return "a transform"
	}
	return ""
}
