package report

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

// The states of a stale table's mend.
const (
	MendNotRequested = "not_requested"
	MendWaiting      = "waiting"
	MendRunning      = "running"
	MendRefused      = "refused"
)

// StaleTable is a table whose delivered rows may be wrong, missing or dead.
type StaleTable struct {
	Table  string    `json:"table"`
	Since  time.Time `json:"since"`
	Causes []string  `json:"causes"`
	Mend   string    `json:"mend"`
	// Refusal says why a mend is refused, and what to do instead.
	Refusal string `json:"refusal,omitempty"`
	// NotBefore is set while a mend waits out the interval after the last one.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// StaleTables shows the stale tables in the metrics and over HTTP. It is safe for concurrent use.
type StaleTables struct {
	reporter *Reporter
	mu       sync.Mutex
	tables   []StaleTable
	// refused has an entry for each table whose gauge is 1, which says whether its mend is refused.
	refused map[string]bool
}

// NewStaleTables returns an empty list.
func NewStaleTables(r *Reporter) *StaleTables { return &StaleTables{reporter: r} }

// Set replaces the list. The caller must not change tables afterwards.
func (s *StaleTables) Set(tables []StaleTable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refused := make(map[string]bool, len(tables))
	for _, t := range tables {
		refused[t.Table] = t.Mend == MendRefused
		if wasRefused, wasStale := s.refused[t.Table]; !wasStale || wasRefused != refused[t.Table] {
			s.setGauges(t.Table, true, refused[t.Table])
		}
	}
	for table := range s.refused {
		if _, isStale := refused[table]; !isStale {
			s.setGauges(table, false, false)
		}
	}
	s.tables, s.refused = tables, refused
}

func (s *StaleTables) setGauges(table string, stale, refused bool) {
	value := map[bool]float64{true: 1}
	metrics := s.reporter.metrics
	metrics.Gauge("millrace_mysql_table_stale", "1 for a table whose delivered rows may be wrong, missing or dead.", "table", table).Set(value[stale])
	metrics.Gauge("millrace_mysql_table_mend_refused", "1 for a stale table that the source will not reload by itself.", "table", table).Set(value[refused])
}

// ServeHTTP answers with the list as a JSON array.
func (s *StaleTables) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	tables := append([]StaleTable{}, s.tables...)
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(tables) // Only a client that has left can fail it.
}
