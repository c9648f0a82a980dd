// Package shop is the database that the demo and the end-to-end tests capture: sharded orders and their users. It
// makes seeded changes, keeps a journal of them as MySQL shows them, and compares the journal and the tables with what has landed.
package shop

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const (
	users = "users"

	usersColumns = `(id BIGINT PRIMARY KEY, name VARCHAR(60), rev INT NOT NULL)`

	ordersColumns = `(id BIGINT PRIMARY KEY, user_id INT NOT NULL, amount DECIMAL(10,2) NOT NULL,
		status ENUM('new','paid','shipped') NOT NULL, channel VARCHAR(60), note VARCHAR(60), city VARCHAR(60),
		created_at DATETIME(3) NOT NULL, rev INT NOT NULL)`
)

// Shop is the database shop on one server. Its methods must not overlap.
type Shop struct {
	// Server is the connector's topic prefix.
	Server string
	DB     *servers.MySQL
	// Journal holds the rows that Create loaded and every change since, in order.
	Journal []Change

	conn   *client.Conn
	random *rand.Rand
	tables []*table
}

type table struct {
	name    string
	texts   []string // the VARCHAR columns
	ids     []int64
	lastID  int64
	altered int // how many of columnChanges it has had
}

// Create makes the database with shards order tables and one of users, and loads each with rows. Ids repeat from
// table to table, so a merge that confuses shards shows.
func Create(ctx context.Context, db *servers.MySQL, server string, shards, rows int, seed uint64) (*Shop, error) {
	s := &Shop{Server: server, DB: db, random: rand.New(rand.NewPCG(seed, 0))}
	statements := []string{"CREATE DATABASE shop", "CREATE TABLE shop.users " + usersColumns}
	for shard := range shards {
		name := "orders_" + strconv.Itoa(shard)
		s.tables = append(s.tables, &table{name: name, texts: []string{"channel", "note", "city"}})
		statements = append(statements, "CREATE TABLE shop."+name+" "+ordersColumns)
	}
	s.tables = append(s.tables, &table{name: users, texts: []string{"name"}})
	if err := db.Exec(ctx, statements...); err != nil {
		return nil, err
	}
	var err error
	s.conn, err = db.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range s.tables {
		for range rows {
			if err := s.insert(t, 1); err != nil {
				_ = s.Close()
				return nil, err
			}
		}
	}
	return s, nil
}

// Close ends the shop's session.
func (s *Shop) Close() error { return s.conn.Close() }

// Reconnect goes on with a server that has all the shop's changes.
func (s *Shop) Reconnect(ctx context.Context, db *servers.MySQL) (err error) {
	_ = s.conn.Close() // Its server may be gone.
	s.DB = db
	s.conn, err = db.Connect(ctx)
	return err
}

// Exec runs a statement in the session that makes the changes.
func (s *Shop) Exec(statement string) error {
	if _, err := s.conn.Execute(statement); err != nil {
		return fmt.Errorf("%.200s: %w", statement, err)
	}
	return nil
}

// Transact commits one transaction of up to three random statements. Some change several rows, or a primary key.
func (s *Shop) Transact() error {
	if err := s.Exec("BEGIN"); err != nil {
		return err
	}
	for range 1 + s.random.IntN(3) {
		if err := s.change(s.tables[s.random.IntN(len(s.tables))]); err != nil {
			return err
		}
	}
	return s.Exec("COMMIT")
}

// KeepTransacting calls Transact some 30 times a second, until ctx ends or it has done so 20,000 times.
func (s *Shop) KeepTransacting(ctx context.Context) (err error) {
	for n := 0; n < 20_000 && err == nil && ctx.Err() == nil; n++ {
		err = s.Transact()
		time.Sleep(rand.N(60 * time.Millisecond))
	}
	return err
}

// InsertEverywhere adds one row to each table.
func (s *Shop) InsertEverywhere() error {
	for _, t := range s.tables {
		if err := s.insert(t, 1); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shop) change(t *table) error {
	if len(t.ids) == 0 {
		return s.insert(t, 1)
	}
	id := t.ids[s.random.IntN(len(t.ids))]
	switch roll := s.random.IntN(20); {
	case roll < 3:
		return s.insert(t, 1+s.random.IntN(2))
	case roll < 6:
		return s.delete(t, id)
	case roll < 7:
		return s.changeID(t, id)
	default:
		return s.update(t, fmt.Sprintf("id BETWEEN %d AND %d", id, id+s.random.Int64N(3)))
	}
}

func (t *table) newID() int64 {
	t.lastID++
	t.ids = append(t.ids, t.lastID)
	return t.lastID
}

func (t *table) forget(id int64) {
	t.ids = slices.DeleteFunc(t.ids, func(other int64) bool { return other == id })
}
