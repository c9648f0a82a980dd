package resume

import (
	"context"
	"slices"
	"sort"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// gtidsBefore reads the GTID list at the start of a MariaDB binlog file.
func (f *Finder) gtidsBefore(ctx context.Context, file string) (set position.GTIDSet, err error) {
	err = binlog.Scan(ctx, f.server, file, position.FirstEvent, func(e *binlog.Event, _ binlog.Step, _ *binlog.Transaction) (more bool, err error) {
		if e.Type != binlog.TypeMariaDBGTIDList {
			return true, nil
		}
		set, err = e.EarlierGTIDs()
		return false, err
	})
	return set, err
}

// withOtherServers adds to a MariaDB position how far each other server of its domains had come.
// An offset names only the latest transaction, whose number does not order those of other servers.
func (f *Finder) withOtherServers(ctx context.Context, set, head position.GTIDSet) (position.GTIDSet, error) {
	s := serverSearch{set: set.Clone(), passed: map[string]bool{}}
	for _, last := range head.Servers() {
		_, known := set.Reached(last)
		latest, hasDomain := set.Latest(last.Source)
		// If the latest transaction is from before this binlog began, only sequence numbers can order the others.
		_, isLogged := head.Reached(latest)
		if hasDomain && isLogged && !known {
			s.unresolved = append(s.unresolved, last)
		}
	}
	if len(s.unresolved) == 0 {
		return set, nil
	}
	file, err := f.fileOf(ctx, set)
	if err != nil || file == "" {
		return set, err
	}
	err = binlog.ScanToEnd(ctx, f.server, binlog.Request{File: file, Pos: position.FirstEvent}, s.visit)
	return s.set, err
}

// withOtherServersNow is withOtherServers as of the binlog's current end.
func (f *Finder) withOtherServersNow(ctx context.Context, set position.GTIDSet) (position.GTIDSet, error) {
	if !f.server.MariaDB {
		return set, nil
	}
	head, err := f.server.Head(f.conn)
	if err != nil {
		return nil, err
	}
	return f.withOtherServers(ctx, set, head.GTIDs)
}

// fileOf returns the last file that begins at or before a MariaDB position, or "" if that is purged.
func (f *Finder) fileOf(ctx context.Context, set position.GTIDSet) (file string, err error) {
	later := sort.Search(len(f.files), func(i int) bool {
		var before position.GTIDSet
		if err == nil {
			before, err = f.gtidsBefore(ctx, f.files[i].Name)
		}
		return slices.ContainsFunc(set.Servers(), func(g position.GTID) bool {
			latest, _ := set.Latest(g.Source)
			latestBefore, _ := before.Latest(g.Source)
			number, known := before.Reached(g)
			startsAfterIt := known && number >= g.Number && latestBefore != g
			return g == latest && startsAfterIt
		})
	})
	if later == 0 || err != nil {
		return "", err
	}
	return f.files[later-1].Name, nil
}

// serverSearch reads the binlog from before a position until it knows each server's last transaction at that position.
type serverSearch struct {
	set position.GTIDSet
	// unresolved holds the last transaction in the binlog of each server for which that is not known yet.
	unresolved []position.GTID
	// passed holds the domains in which the position has been reached.
	passed map[string]bool
	// readList means that the GTID list of the first file has been read.
	readList bool
}

func (s *serverSearch) visit(e *binlog.Event, _ binlog.Step, tx *binlog.Transaction) (more bool, err error) {
	switch {
	case e.Type == binlog.TypeMariaDBGTIDList && !s.readList:
		before, err := e.EarlierGTIDs()
		if err != nil {
			return false, err
		}
		s.readList = true
		for _, g := range before.Servers() {
			if latest, _ := before.Latest(g.Source); g == latest || !s.isLatestServer(g) {
				s.add(g)
			}
		}
	case e.IsGTID():
		s.add(tx.GTID)
	}
	return len(s.unresolved) > 0, nil
}

func (s *serverSearch) isLatestServer(g position.GTID) bool {
	latest, found := s.set.Latest(g.Source)
	return found && latest.Server == g.Server
}

func (s *serverSearch) add(g position.GTID) {
	_, known := s.set.Reached(g)
	switch latest, _ := s.set.Latest(g.Source); {
	case s.isLatestServer(g):
		s.passed[g.Source] = g.Number >= latest.Number
	case !s.passed[g.Source]:
		s.set.Reach(g)
	case !known: // It may have written before this binlog began.
		s.set.Reach(position.GTID{Source: g.Source, Server: g.Server, Number: g.Number - 1})
	}
	s.unresolved = slices.DeleteFunc(s.unresolved, func(last position.GTID) bool {
		number, known := s.set.Reached(last)
		return known && (number == last.Number || s.passed[last.Source])
	})
}
