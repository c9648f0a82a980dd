//go:build servers && long

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// mirrorRow has the values that are not null, by column. A decimal is its digits, and a time is microseconds.
type mirrorRow map[string]string

func (r mirrorRow) key() string { return r["__table"] + "#" + r["id"] }

// mirrored names the shop's tables in the mirror, and their shards.
var mirrored = map[string][]string{"orders": {"orders_0", "orders_1", "orders_2"}, "users": {"users"}}

// mirror is the Iceberg sink of a run, as a reader of its catalog sees it.
type mirror struct {
	namespace string
	catalog   iceberg.Catalog
	files     *mirrorFiles

	mu sync.Mutex
	// snapshots has every snapshot of each of the shop's tables, also those that have expired.
	snapshots map[string][]*iceberg.Snapshot
}

func (r *run) startMirror(t *testing.T) {
	t.Helper()
	m := &mirror{namespace: strings.ReplaceAll(r.name, "-", "_"), snapshots: map[string][]*iceberg.Snapshot{}}
	m.files = &mirrorFiles{client: r.store.Client, parsed: map[string][]storedRow{}}
	client, err := catalog.OpenREST(t.Context(), catalog.RESTOptions{URL: r.catalogURL}, func(iceberg.Name, catalog.TableAccess) iceberg.FileIO { return m.files })
	check(t, err)
	t.Cleanup(client.Close)
	m.catalog, r.mirror = client, m

	config := testenv.NewIcebergCatalog("http://"+r.storeLink.Addr(), map[string]string{"type": "rest", "uri": "http://" + r.catalogLink.Addr()}).SinkSettings()
	maps.Copy(config, map[string]string{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "tasks.max": "2", "topics.regex": r.name + `\.shop\..*`,
		"millrace.mirror.sources": "shop", "millrace.mirror.namespace": m.namespace, "iceberg.control.commit.interval-ms": "1500",
		"iceberg.tables.auto-create-props.format-version": fmt.Sprint(2 + r.seed/2%2), "consumer.override.group.id": r.name + "-mirror",
		"key.converter": "JsonConverter", "key.converter.schemas.enable": "false", "value.converter": "JsonConverter", "value.converter.schemas.enable": "false",
	})
	check(t, r.workers[0].Call(t.Context(), http.MethodPut, "/connectors/mirror/config", config, nil))

	var watcher sync.WaitGroup
	t.Cleanup(watcher.Wait)
	watcher.Go(func() {
		for backoff.Sleep(t.Context(), 10*time.Second) == nil { // A snapshot lasts for a hundred commits.
			for name := range mirrored {
				_, _ = m.open(t.Context(), name) // checkHistory notices a snapshot that was missed.
			}
		}
	})
}

// open loads one of the shop's tables, and notes its new snapshots.
func (m *mirror) open(ctx context.Context, name string) (*iceberg.Table, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	table, err := iceberg.Open(ctx, m.catalog, iceberg.Name{Namespace: m.namespace, Table: m.namespace + "_shop_" + name}, iceberg.Options{})
	if err != nil {
		return nil, fmt.Errorf("the mirror of %s: %w", name, err)
	}
	for _, snapshot := range table.Metadata().Snapshots {
		if snapshot.SequenceNumber > int64(len(m.snapshots[name])) {
			m.snapshots[name] = append(m.snapshots[name], snapshot)
		}
	}
	return table, nil
}

func (m *mirror) latest(ctx context.Context, name string) ([]mirrorRow, error) {
	table, err := m.open(ctx, name)
	if err != nil || table.Metadata().Head() == nil {
		return nil, err
	}
	return m.files.rows(ctx, table, table.Metadata().Head())
}

// checkMirror requires that the latest snapshot of each table has MySQL's rows.
func (r *run) checkMirror(ctx context.Context) error {
	tables := maps.Clone(mirrored)
	for i := range r.extraTables {
		tables[fmt.Sprint(extraPrefix, i)] = []string{fmt.Sprint(extraPrefix, i)}
	}
	for name, shards := range tables {
		got, mirrorErr := r.mirror.latest(ctx, name)
		want, err := r.selectShards(ctx, shards)
		if err := errors.Join(mirrorErr, err); err != nil {
			return err
		}
		if err := shop.Diff(countRows(got), countRows(want)); err != nil {
			return fmt.Errorf("the mirror of %s is not MySQL's table: %w", name, err)
		}
	}
	return nil
}

func (r *run) selectShards(ctx context.Context, shards []string) (rows []mirrorRow, _ error) {
	for _, shard := range shards {
		columns, selected, err := r.primary.Query(ctx, "SELECT * FROM shop."+shard)
		if err != nil {
			return nil, err
		}
		for _, values := range selected {
			row := mirrorRow{}
			if len(shards) > 1 {
				row["__table"] = shard
			}
			for i, value := range values {
				switch column := columns[i]; {
				case value == servers.Null:
				case column == "amount":
					row[column] = cmp.Or(strings.TrimLeft(strings.Replace(value, ".", "", 1), "0"), "0")
				case column == "created_at":
					at, _ := time.Parse(time.DateTime, value) // A zero time would show as a difference.
					row[column] = fmt.Sprint(at.UnixMicro())
				default:
					row[column] = value
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// countRows takes note and remark for one name, since only one of the shards renames that column.
func countRows(rows []mirrorRow) map[string]int {
	counts := map[string]int{}
	for _, row := range rows {
		row = maps.Clone(row)
		if remark, renamed := row["remark"]; renamed {
			row["note"] += remark
			delete(row, "remark")
		}
		counts[shop.Row(row).String()]++
	}
	return counts
}

// checkMirrorHistory reads every snapshot, and then plants faults in what it has read.
func (r *run) checkMirrorHistory(t *testing.T) {
	t.Helper()
	for name := range mirrored {
		table, err := r.mirror.open(t.Context(), name)
		check(t, err)
		r.mirror.mu.Lock()
		snapshots := r.mirror.snapshots[name]
		r.mirror.mu.Unlock()
		var history [][]mirrorRow
		for i, snapshot := range snapshots {
			if snapshot.SequenceNumber != int64(i+1) {
				t.Fatalf("the snapshot %d of %s expired before it was seen", i+1, name)
			}
			rows, err := r.mirror.files.rows(t.Context(), table, snapshot)
			check(t, err)
			history = append(history, rows)
		}
		if err := checkHistory(history); err != nil {
			t.Fatalf("the mirror of %s: %v", name, err)
		}
		t.Logf("the mirror of %s had %d snapshots", name, len(history))

		last := history[len(history)-1]
		older := maps.Clone(last[0])
		older["rev"] = "0"
		for want, planted := range map[string][][]mirrorRow{
			"twice": {append(slices.Clone(last), last[0])}, "went back": {append(slices.Clone(last[1:]), older)}, "came back": {last[1:], last},
		} {
			if err := checkHistory(slices.Concat(history, planted)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("checkHistory says %v, want %q", err, want)
			}
		}
	}
}

// checkHistory relies on the shop, which raises rev with each update, and never uses an id again.
func checkHistory(history [][]mirrorRow) error {
	type sighting struct{ snapshot, rev int }
	seen := map[string]sighting{}
	for snapshot, rows := range history {
		for _, row := range rows {
			rev, err := strconv.Atoi(row["rev"])
			switch last, known := seen[row.key()]; {
			case err != nil:
				return err
			case known && last.snapshot == snapshot:
				return fmt.Errorf("snapshot %d has %s twice", snapshot+1, row.key())
			case known && last.snapshot < snapshot-1:
				return fmt.Errorf("%s was gone after snapshot %d, and came back in %d", row.key(), last.snapshot+1, snapshot+1)
			case rev < last.rev:
				return fmt.Errorf("in snapshot %d, %s went back from rev %d to %d", snapshot+1, row.key(), last.rev, rev)
			}
			seen[row.key()] = sighting{snapshot, rev}
		}
	}
	return nil
}
