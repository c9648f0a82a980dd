package shop

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func (s *Shop) insert(t *table, count int) error {
	first := t.lastID + 1
	var columns, tuples []string
	for range count {
		var values []string
		columns, values = s.randomValues(t)
		tuples = append(tuples, fmt.Sprintf("(%d, 1, %s)", t.newID(), strings.Join(values, ", ")))
	}
	if err := s.Exec(fmt.Sprintf("INSERT INTO shop.%s (id, rev, %s) VALUES %s",
		t.name, strings.Join(columns, ", "), strings.Join(tuples, ", "))); err != nil {
		return err
	}
	return s.journalWritten(t, fmt.Sprintf("id >= %d", first))
}

func (s *Shop) update(t *table, where string) error {
	columns, values := s.randomValues(t)
	pick := s.random.IntN(len(columns))
	if err := s.Exec(fmt.Sprintf("UPDATE shop.%s SET rev = rev + 1, %s = %s WHERE %s",
		t.name, columns[pick], values[pick], where)); err != nil {
		return err
	}
	return s.journalWritten(t, where)
}

func (s *Shop) delete(t *table, id int64) error {
	if err := s.journalDeleted(t, id); err != nil {
		return err
	}
	t.forget(id)
	return s.Exec(fmt.Sprintf("DELETE FROM shop.%s WHERE id = %d", t.name, id))
}

// changeID is captured as a delete of the old key and an insert of the new one.
func (s *Shop) changeID(t *table, id int64) error {
	if err := s.journalDeleted(t, id); err != nil {
		return err
	}
	t.forget(id)
	if err := s.Exec(fmt.Sprintf("UPDATE shop.%s SET id = %d WHERE id = %d", t.name, t.newID(), id)); err != nil {
		return err
	}
	return s.journalWritten(t, fmt.Sprintf("id = %d", t.lastID))
}

// randomValues returns SQL literals for every column but id and rev. A text starts like its column's name, so
// neighbours of the same type never hold the same value.
func (s *Shop) randomValues(t *table) (columns, values []string) {
	words := []string{"tea", "O'Brien", `a "b" \ c`, "上海", "Zürich", "🚚", "two\nlines"}
	for _, column := range t.texts {
		value := "'" + mysql.Escape(column[:2]+":"+words[s.random.IntN(len(words))]) + "'"
		if s.random.IntN(6) == 0 {
			value = "NULL"
		}
		columns = append(columns, column)
		values = append(values, value)
	}
	if t.name == users {
		return columns, values
	}
	return append(columns, "user_id", "amount", "status", "created_at"), append(values,
		strconv.Itoa(1+s.random.IntN(99)),
		fmt.Sprintf("%d.%d0", s.random.IntN(500), s.random.IntN(10)),
		strconv.Itoa(1+s.random.IntN(3)),
		fmt.Sprintf("'2024-03-01' + INTERVAL %d MICROSECOND", 1000*s.random.Int64N(1e10)))
}

// journalWritten adds rows to the journal, as the shop's own transaction sees them.
func (s *Shop) journalWritten(t *table, where string) error {
	changes, err := s.read(t, where)
	s.Journal = append(s.Journal, changes...)
	return err
}

// journalDeleted adds a row that is about to be deleted.
func (s *Shop) journalDeleted(t *table, id int64) error {
	changes, err := s.read(t, fmt.Sprintf("id = %d", id))
	for _, change := range changes {
		change.Deleted = true
		s.Journal = append(s.Journal, change)
	}
	return err
}

func (s *Shop) read(t *table, where string) ([]Change, error) {
	result, err := servers.QuerySession(s.conn, "SELECT * FROM shop."+t.name+" WHERE "+where)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, text := range result.Maps() {
		change := Change{Key: Key{Server: s.Server, Table: t.name}}
		change.Key.ID, err = strconv.ParseInt(text["id"], 10, 64)
		if err != nil {
			return nil, err
		}
		change.Row, err = encodeRow(text)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}
