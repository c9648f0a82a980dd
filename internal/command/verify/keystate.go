package verify

import "bytes"

// origin says where a row was found. The entries of a key that are from new files must be added last.
type origin byte

const (
	fromMySQL origin = iota
	// fromOldFile is for the files that existed before MySQL was read, and fromNewFile for those that have landed since.
	fromOldFile
	fromNewFile
)

// entry is what the comparison needs of a row.
type entry struct {
	origin  origin
	deleted bool
	// rank orders a key's landed rows, and digest has a hash of each column.
	key, rank, digest []byte
}

// tally takes the entries of one key, and says whether the landed ones agree with MySQL.
type tally interface {
	add(e *entry)
	// compare returns the zero mismatch if they agree.
	compare() mismatch
}

type mismatch struct {
	kind differenceKind
	rows int
	// The digests are those of a stale row.
	mysqlDigest, landedDigest []byte
}

// keyState is all that is kept of a key, however long its history.
//
// MySQL was read after the old files were listed, and the new files hold every change up to the end of that reading.
// So if nothing is lost, MySQL's row is either the latest row of the old files, or one of the later rows of the new files.
type keyState struct {
	// Any of these may be nil.
	mysql, latestOld, latest *entry
	foundInNewFile           bool
}

func (s *keyState) add(e *entry) {
	if e.origin == fromMySQL {
		s.mysql = e
		return
	}
	if outranks(e, s.latest) {
		s.latest = e
	}
	if e.origin == fromOldFile {
		s.latestOld = s.latest
	} else if outranks(e, s.latestOld) && s.equalsMySQL(e) {
		s.foundInNewFile = true
	}
}

func (s *keyState) compare() mismatch {
	switch {
	case s.foundInNewFile || s.equalsMySQL(s.latestOld):
		return mismatch{}
	case s.mysql == nil:
		return mismatch{kind: undeleted, rows: 1}
	case isAbsent(s.latest):
		return mismatch{kind: missing, rows: 1}
	}
	return mismatch{kind: stale, rows: 1, mysqlDigest: s.mysql.digest, landedDigest: s.latest.digest}
}

func (s *keyState) equalsMySQL(landed *entry) bool {
	if s.mysql == nil || isAbsent(landed) {
		return s.mysql == nil && isAbsent(landed)
	}
	return bytes.Equal(s.mysql.digest, landed.digest)
}

func outranks(e, other *entry) bool { return other == nil || bytes.Compare(e.rank, other.rank) >= 0 }

func isAbsent(e *entry) bool { return e == nil || e.deleted }
