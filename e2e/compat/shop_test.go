//go:build compat

package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// shop is the handover's workload. Each value of orders spells its own column's name, and all its columns have one
// type, so that only a right definition gives a right row.
type shop struct {
	db      *testenv.MySQLServer
	columns []string
	lastID  int
	alters  int
	// changes is what Kafka must hold: each change's op and row image.
	changes []string
	// samples counts the rows of each table of many types. All their rows are alike.
	samples map[string]int
}

const sampleColumns = `(
  tiny TINYINT DEFAULT -1, flag BOOL, big BIGINT UNSIGNED, price DECIMAL(8,2) NOT NULL DEFAULT 1.5, ratio FLOAT,
  mask BIT(10), name VARCHAR(10) CHARACTER SET gbk, note TEXT, code BINARY(3), size ENUM('s', 'l,xl') DEFAULT 's',
  tags SET('a', 'b'), doc JSON, day DATE, span TIME(3), made DATETIME(6), seen TIMESTAMP(2) NULL DEFAULT CURRENT_TIMESTAMP(2)
) CHARACTER SET latin1`

const sampleRow = `(-128, TRUE, 1 << 40, 12.30, 0.1, b'1000000001', '中文', 'é€', 'a', 'l,xl', 'a,b', '{"a": [1]}',
  '2024-02-29', '-100:00:00.5', '2024-02-29 01:02:03.000004', '2024-02-29 01:02:03.5')`

func newShop(t *testing.T, db *testenv.MySQLServer) *shop {
	s := &shop{db: db, columns: []string{"a", "b", "c"}, samples: map[string]int{}}
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT PRIMARY KEY, a TEXT, b TEXT, c TEXT)")
	db.Exec(t, s.insert("r", 50))
	return s
}

// alter drops the last column, renames the first and adds one before it, which leaves their number as it was.
func (s *shop) alter(t *testing.T) {
	s.alters++
	added, renamed := fmt.Sprint("added", s.alters), fmt.Sprint("renamed", s.alters)
	s.db.Exec(t, "USE shop", fmt.Sprintf("ALTER TABLE orders DROP %s, RENAME COLUMN %s TO %s, ADD %s TEXT AFTER id",
		s.columns[2], s.columns[0], renamed, added))
	s.columns = []string{added, renamed, s.columns[1]}
}

// addSampleTable creates one more table of many types, and gives each such table a row.
func (s *shop) addSampleTable(t *testing.T) {
	name := fmt.Sprint("sample", len(s.samples))
	s.db.Exec(t, "CREATE TABLE shop."+name+" "+sampleColumns)
	s.samples[name] = 0
	for table := range s.samples {
		s.db.Exec(t, "INSERT INTO shop."+table+" VALUES "+sampleRow)
		s.samples[table]++
	}
}

// write inserts rows, updates the first of them and deletes the second, and inserts one more, in one transaction.
func (s *shop) write(t *testing.T, rows int) {
	first := s.lastID + 1
	insert := s.insert("c", rows)
	update := fmt.Sprintf("UPDATE shop.orders SET %s = 'updated' WHERE id = %d", s.columns[0], first)
	s.changes = append(s.changes,
		"u "+strings.Replace(s.image(first), value(s.columns[0], first), "updated", 1),
		"d "+s.image(first+1))
	s.db.Exec(t, "BEGIN", insert, update, fmt.Sprint("DELETE FROM shop.orders WHERE id = ", first+1), s.insert("c", 1), "COMMIT")
}

func (s *shop) insert(op string, rows int) string {
	values := make([]string, rows)
	for i := range values {
		s.lastID++
		values[i] = fmt.Sprintf("(%d, '%s', '%s', '%s')", s.lastID, value(s.columns[0], s.lastID), value(s.columns[1], s.lastID), value(s.columns[2], s.lastID))
		s.changes = append(s.changes, op+" "+s.image(s.lastID))
	}
	return "INSERT INTO shop.orders VALUES " + strings.Join(values, ", ")
}

const valueSize = 200

func value(column string, id int) string {
	return fmt.Sprintf("%-*s", valueSize, fmt.Sprint(column, "-", id))
}

func (s *shop) image(id int) string {
	image := fmt.Sprint(`{"id":`, id)
	for _, column := range s.columns {
		image += fmt.Sprintf(`,"%s":"%s"`, column, value(column, id))
	}
	return image + "}"
}
