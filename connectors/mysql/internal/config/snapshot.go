package config

import (
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// SnapshotMode says when to take a snapshot, and of what.
type SnapshotMode string

// The snapshot modes.
const (
	Initial     SnapshotMode = "initial"
	InitialOnly SnapshotMode = "initial_only"
	WhenNeeded  SnapshotMode = "when_needed"
	Always      SnapshotMode = "always"
	NoData      SnapshotMode = "no_data"
	Recovery    SnapshotMode = "recovery"
	Never       SnapshotMode = "never"

	configurationBased SnapshotMode = "configuration_based"
	oldNoData          SnapshotMode = "schema_only"
	oldRecovery        SnapshotMode = "schema_only_recovery"
)

// LockingMode says how a snapshot keeps writes out.
type LockingMode string

// The locking modes.
const (
	LockMinimal             LockingMode = "minimal"
	LockPercona             LockingMode = "minimal_percona"
	LockPerconaNoTableLocks LockingMode = "minimal_percona_no_table_locks"
	LockExtended            LockingMode = "extended"
	LockNone                LockingMode = "none"
)

// IsPercona reports whether the lock is Percona's backup lock, which lets InnoDB commit.
func (m LockingMode) IsPercona() bool { return m == LockPercona || m == LockPerconaNoTableLocks }

// TableOrder says how a snapshot sorts the tables by their rows.
type TableOrder string

// Any other order is ascending.
const (
	Unordered  TableOrder = "disabled"
	Descending TableOrder = "descending"
)

// Snapshot holds the settings of the initial snapshot.
type Snapshot struct {
	Mode SnapshotMode
	// SkipsBinlog ends the task after its snapshot.
	SkipsBinlog bool
	// Renews takes a new snapshot if the binlog at the offset has been purged.
	Renews bool
	// Recovers rebuilds the schema history as the mode Recovery does, but only if the history is lost.
	Recovers           bool
	Locking            LockingMode
	Order              TableOrder
	LockTimeout, Delay time.Duration
	// Queries choose the rows of some tables, which are given as database.table.
	Queries map[string]string
	// RowsPerSecond is 0 for no limit.
	RowsPerSecond        int
	Threads, ChunkRows   int
	Resumable, NewTables bool
}

func (s *Snapshot) define(d *connect.ConfigDef) {
	connect.Enum(d, &s.Mode, "snapshot.mode", "When to read the tables' definitions and rows.",
		Initial, InitialOnly, WhenNeeded, Always, NoData, Recovery, Never, configurationBased, oldNoData, oldRecovery).Default(string(Initial))
	connect.Enum(d, &s.Locking, "snapshot.locking.mode", "How long the initial snapshot blocks writes to the server.",
		LockMinimal, LockPercona, LockPerconaNoTableLocks, LockExtended, LockNone).Default(string(LockMinimal))
	d.Millis(&s.LockTimeout, "snapshot.lock.timeout.ms", "How long a snapshot waits for a lock.").Min(0).Default("10000")
	d.Millis(&s.Delay, "snapshot.delay.ms", "Pause before a snapshot.").Min(0).Default("0")
	connect.Enum(d, &s.Order, "snapshot.tables.order.by.row.count", "Whether tables are read in the order of their estimated rows.",
		Unordered, "ascending", Descending).Default(string(Unordered))
	s.defineQueries(d)
	d.Rule(func() {
		switch {
		case s.Mode == oldNoData:
			s.Mode = NoData
		case s.Mode == oldRecovery:
			s.Mode = Recovery
		case !d.IsSet("snapshot.locking.mode") && strings.EqualFold(d.Props().Get("snapshot.minimal.locks"), "false"):
			s.Locking = LockExtended
		}
	})
	s.defineConfigurationBased(d)
	s.defineChunks(d)
}

// defineConfigurationBased turns configuration_based into the mode that does the same.
func (s *Snapshot) defineConfigurationBased(d *connect.ConfigDef) {
	const prefix = "snapshot.mode.configuration.based."
	var data, stream, onDataError, onSchemaError bool
	flag := func(dst *bool, name, doc string) {
		d.Bool(dst, prefix+name, "With snapshot.mode=configuration_based: "+doc).Default("false")
	}
	flag(&data, "snapshot.data", "read the rows at each start.")
	flag(new(bool), "snapshot.schema", "no effect, since the definitions are read whenever there is no offset.")
	flag(&stream, "start.stream", "read the binlog.")
	flag(&onDataError, "snapshot.on.data.error", "take a snapshot if the offset's binlog is gone.")
	flag(&onSchemaError, "snapshot.on.schema.error", "use the present definitions if the schema history is lost.")
	d.Rule(func() {
		s.SkipsBinlog = s.Mode == InitialOnly
		s.Renews = s.Mode == WhenNeeded || s.Mode == Always
		if s.Mode != configurationBased {
			return
		}
		s.SkipsBinlog = !stream
		s.Renews = data || onDataError
		s.Recovers = onSchemaError
		s.Mode = NoData
		if data {
			s.Mode = Always
		}
	})
}

func (s *Snapshot) defineChunks(d *connect.ConfigDef) {
	const resumable, newTables, maxThreads = "millrace.snapshot.resumable", "millrace.snapshot.new.tables", 256
	d.Int(&s.Threads, "snapshot.max.threads", "How many connections read key ranges of a table at the same time, up to 256.").Min(1).Default("1")
	d.Int(&s.ChunkRows, "incremental.snapshot.chunk.size", "Most rows that one query of an incremental or resumable snapshot reads.").
		Min(1).Default("10000")
	d.Int(&s.RowsPerSecond, "millrace.snapshot.max.rows.per.second", "Limit on the rate of any snapshot; 0 for none.").Min(0).Default("0")
	d.Bool(&s.Resumable, resumable, "Take the initial snapshot in chunks, without a lock and while following the binlog. It continues after a restart.").
		Default("false")
	d.Bool(&s.NewTables, newTables, "Load the existing rows of a table that becomes captured when the include or exclude lists change. "+
		"Default: true, unless snapshot.mode reads no rows or snapshot.new.tables is off.")
	d.Rule(func() {
		s.Threads = min(s.Threads, maxThreads)
		if !d.IsSet(newTables) {
			readsRows := s.Mode == Initial || s.Mode == WhenNeeded || s.Mode == Always
			s.NewTables = readsRows && !s.SkipsBinlog && !strings.EqualFold(d.Props().Get("snapshot.new.tables"), "off")
		}
		switch {
		case !s.Resumable:
		case s.SkipsBinlog:
			d.Reject(resumable, "needs the binlog, which this snapshot.mode does not read; change one of them")
		case s.Locking != LockNone && d.IsSet("snapshot.locking.mode"):
			d.Reject(resumable, "takes no lock; remove snapshot.locking.mode, or set it to none")
		default:
			s.Locking = LockNone
		}
	})
}

func (s *Snapshot) defineQueries(d *connect.ConfigDef) {
	const key = "snapshot.select.statement.overrides"
	var tables []string
	d.List(&tables, key, "Tables whose snapshot reads only the rows of the SELECT in "+key+".DATABASE.TABLE.")
	d.Rule(func() {
		s.Queries = map[string]string{}
		for _, table := range tables {
			query := strings.TrimRight(d.Props().Get(key+"."+table), "; ")
			if query == "" {
				d.Reject(key, "names "+table+", so "+key+"."+table+" must hold a SELECT")
			}
			s.Queries[unquote(table)] = query
		}
	})
}
