package layout

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/table"
)

// StateProperty is the table property that holds a [State].
const StateProperty = "millrace.mirror.layout"

const stateVersion = 1

// State says how a table's schema relates to its sources' histories. It is stored with the schema, as JSON.
type State struct {
	Version int `json:"version"`
	// Fields has the field id of each column, by its name in the model in lower case.
	Fields map[string]int `json:"fields"`
	// Key, Shard and Order are field ids. Key is empty if whole rows are counted.
	Key    []int        `json:"key,omitempty"`
	Shard  []int        `json:"shard,omitempty"`
	Order  int          `json:"order"`
	Shards []ShardState `json:"shards"`
	// Settled stands for the floors that the table had when it was last not suspect.
	Settled string `json:"settled,omitempty"`
}

// ShardState is what a [State] holds for each shard that the table has ever had.
type ShardState struct {
	Server   string `json:"server"`
	Database string `json:"database"`
	Table    string `json:"table"`
	// Source is the shard's connector.
	Source string `json:"source"`
	// Definition identifies the version of the shard that the stored rows have been brought to.
	Definition string `json:"definition"`
	// Fields is like that of the State, for the columns that the shard calls by another name.
	Fields map[string]int `json:"fields,omitempty"`
	// Key holds the field ids of the shard's own key, if the table has a [KeyColumn].
	Key   []int  `json:"key,omitempty"`
	Floor string `json:"floor,omitempty"`
}

// ID returns the shard's name.
func (s *ShardState) ID() table.ShardID {
	return table.ShardID{Server: s.Server, Database: s.Database, Table: s.Table}
}

// Names returns the shard's values of the [ShardColumns].
func (s *ShardState) Names() []string { return []string{s.Server, s.Database, s.Table} }

// Floors returns the floors that the table has.
func (s *State) Floors() map[table.ShardID]connect.Floor {
	floors := map[table.ShardID]connect.Floor{}
	for _, shard := range s.Shards {
		floors[shard.ID()] = connect.Floor{Order: shard.Floor}
	}
	return floors
}

// Encode returns the value of the [StateProperty].
func (s *State) Encode() string {
	text, _ := json.Marshal(s) // It has only strings and numbers.
	return string(text)
}

// Stored is a table's schema and state.
type Stored struct {
	Schema *datafile.Schema
	State  State
	// LastFieldID is the highest that any of the table's schemas has had.
	LastFieldID int
}

// ReadStored takes a table's current schema, its last column id and its properties.
func ReadStored(schema *iceberggo.Schema, lastFieldID int, properties map[string]string) (*Stored, error) {
	s := &Stored{LastFieldID: lastFieldID}
	err := json.Unmarshal([]byte(properties[StateProperty]), &s.State)
	if err != nil || s.State.Version != stateVersion || len(s.State.Shards) == 0 {
		return nil, fmt.Errorf("its property %s is damaged, or from a later release; upgrade Millrace, or drop the table to have it made again", StateProperty)
	}
	s.Schema, err = datafile.NewSchema(schema)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Concat(s.State.Key, s.State.Shard, []int{s.State.Order}) {
		if s.position(id) < 0 {
			return nil, errors.New("someone has dropped a column of its key, or one that the mirror has added; drop the table to have it made again")
		}
	}
	return s, nil
}

// position returns -1 if the schema has no field with that id.
func (s *Stored) position(id int) int {
	return slices.IndexFunc(s.Schema.Fields, func(f *datafile.Field) bool { return f.ID == id })
}

// definitionOf identifies a version of a shard, for as long as its schema history lasts.
func definitionOf(s *table.Shard, index int) string {
	start := s.Versions[index].Start
	return fmt.Sprintf("%d %s:%d %d", index, start.File, start.Pos, max(start.Recorded.UnixMilli(), 0))
}
