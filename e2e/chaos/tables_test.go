//go:build servers && long

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// extraPrefix starts the names of the tables that are created during a run. Each gets one row.
const extraPrefix = "extra_"

// keepCreatingTables gives the sink a new topic every few seconds, until stop is called.
func (r *run) keepCreatingTables(t *testing.T) (stop func()) {
	const limit, pause = 200, 5 * time.Second
	ctx, cancel := context.WithCancel(t.Context())
	var creator errgroup.Group
	creator.Go(func() (err error) {
		for r.extraTables < limit && err == nil && ctx.Err() == nil {
			err = r.createTable()
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
		return err
	})
	stop = func() { cancel(); check(t, creator.Wait()) }
	t.Cleanup(stop)
	return stop
}

func (r *run) createTable() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	table := fmt.Sprint("shop.", extraPrefix, r.extraTables)
	r.extraTables++
	if err := r.shop.Exec("CREATE TABLE " + table + " (id INT PRIMARY KEY)"); err != nil {
		return err
	}
	return r.shop.Exec("INSERT INTO " + table + " VALUES (1)")
}

// checkExtraTables removes the new tables' objects, and checks that each table's row is in them.
func (r *run) checkExtraTables(objects map[string][]byte) error {
	rows := map[string]int{}
	for key, content := range objects {
		if _, rest, is := strings.Cut(key, extraPrefix); is {
			number, _, _ := strings.Cut(rest, "/")
			rows[number] += bytes.Count(content, []byte("\n"))
			delete(objects, key)
		}
	}
	for table := range r.extraTables {
		if n := rows[fmt.Sprint(table)]; n == 0 || n > 1 && r.exactlyOnce {
			return fmt.Errorf("the row of %s%d has landed %d times", extraPrefix, table, n)
		}
	}
	return nil
}

// failAlter runs an ALTER that would move a column, but fails since it also adds a unique key that the rows violate.
func (r *run) failAlter(context.Context, int, func()) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	err := r.shop.Exec("ALTER TABLE shop.orders_1 MODIFY note VARCHAR(60) FIRST, ADD UNIQUE (status)")
	if err == nil || !strings.Contains(err.Error(), "Duplicate entry") {
		return fmt.Errorf("the ALTER did not fail on a duplicate: %w", err)
	}
	return nil
}
