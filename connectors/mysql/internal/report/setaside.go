package report

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

const maxCauseSize = 400

// Place is where in the binlog something happened.
type Place struct {
	File string `json:"file"`
	Pos  int64  `json:"pos"`
	GTID string `json:"gtid,omitempty"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Pos) }

type setAsideTable struct {
	Table       string `json:"table"`
	Cause       string `json:"cause"`
	FirstMissed Place  `json:"first_missed"`
}

func (t setAsideTable) notice() connect.Notice {
	return connect.Notice{
		Kind: connect.NoticeSetAside, Table: t.Table, Remedies: reload(t.Table),
		Message: fmt.Sprintf("Its changes since %s are not captured: %s. Mend the cause, and reload the table.", t.FirstMissed, strings.TrimRight(t.Cause, ". ")),
	}
}

// SetAside lists the tables whose capture has stopped because their changes could
// not be decoded. It is safe for concurrent use.
type SetAside struct {
	reporter *Reporter
	mu       sync.Mutex
	tables   []setAsideTable
	encoded  string
}

// NewSetAside returns an empty list.
func NewSetAside(r *Reporter) *SetAside { return &SetAside{reporter: r} }

// Restore reads the list from an offset. If keep is false, the list stays empty, and a
// warning says that each of its tables is captured again and has missed changes. Either way it returns their names.
func (s *SetAside) Restore(offset connect.SourceOffset, keep bool) (names []string, _ error) {
	tables, err := parseSetAside(offset)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		names = append(names, t.Table)
		if keep {
			s.Add(t.Table, t.Cause, t.FirstMissed)
			continue
		}
		s.reporter.Warn(SkippedEvent, t.Table, "capturing a table again that was set aside; its changes since "+
			t.FirstMissed.String()+" were missed")
	}
	return names, nil
}

func parseSetAside(offset connect.SourceOffset) (tables []setAsideTable, _ error) {
	encoded, _ := offset[debezium.OffsetSetAside].(string)
	if encoded == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(encoded), &tables); err != nil {
		return nil, fmt.Errorf("the offset's %s is damaged: %w; remove that key", debezium.OffsetSetAside, err)
	}
	return tables, nil
}

// Add sets a table aside, unless it is already.
func (s *SetAside) Add(table, cause string, firstMissed Place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.has(table) {
		return
	}
	s.tables = append(s.tables, setAsideTable{table, strings.ToValidUTF8(cause[:min(len(cause), maxCauseSize)], ""), firstMissed})
	s.changed(table, 1)
	s.reporter.Log.Error("table set aside: its changes are not captured until millrace reload loads it again, or "+debezium.OffsetSetAside+" is removed from the offset",
		"table", table, "first_missed", firstMissed.String(), "cause", cause)
}

// Remove captures a table again.
func (s *SetAside) Remove(table string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.has(table) {
		s.tables = slices.DeleteFunc(s.tables, func(t setAsideTable) bool { return t.Table == table })
		s.changed(table, 0)
	}
}

func (s *SetAside) changed(table string, gauge float64) {
	s.encoded = ""
	if len(s.tables) > 0 {
		encoded, _ := json.Marshal(s.tables) // Strings and numbers always encode.
		s.encoded = string(encoded)
	}
	setAsideGauge(s.reporter.metrics, table).Set(gauge)
}

func setAsideGauge(m connect.Metrics, table string) connect.Gauge {
	return m.Gauge("millrace_mysql_table_set_aside", "1 for a table that is no longer captured.", "table", table)
}

func (s *SetAside) notices() (all []connect.Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tables {
		all = append(all, t.notice())
	}
	return all
}

// Has reports whether a table, given as database.table, is set aside.
func (s *SetAside) Has(table string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.has(table)
}

func (s *SetAside) has(table string) bool {
	return slices.ContainsFunc(s.tables, func(t setAsideTable) bool { return t.Table == table })
}

// Store adds the list to an offset.
func (s *SetAside) Store(offset connect.SourceOffset) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.encoded != "" {
		offset[debezium.OffsetSetAside] = s.encoded
	}
}

// ServeHTTP answers with the list as a JSON array.
func (s *SetAside) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	tables := append([]setAsideTable{}, s.tables...)
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(tables) // Only a client that has left can fail it.
}
