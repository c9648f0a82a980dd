package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// The files hold amount as text, created_at as a count, and remark under two names. The query needs their real types.
const (
	viewQuery = "SELECT __table, id, amount * 2 AS doubled, created_at + INTERVAL 1 DAY AS next_day, remark\n" +
		"FROM shop_orders_latest WHERE created_at >= DATE '2000-01-01' ORDER BY __table, id"
	// shardQuery asks one shard in MySQL the same. It takes the shard's name, and its name for remark.
	shardQuery = "SELECT '%[1]s', id, amount * 2, created_at + INTERVAL 1 DAY, %[2]s FROM shop.%[1]s WHERE created_at >= DATE '2000-01-01' ORDER BY id"
)

// queryLatestRows truncates a shard, and then compares DuckDB's answer from the files with MySQL's.
func (d *demo) queryLatestRows(ctx context.Context) error {
	const truncate = "TRUNCATE shop.orders_1"
	heading("Emptying a shard, which puts no row in the binlog, and adding one row to each table")
	fmt.Println(truncate)
	if err := errors.Join(d.shop.Exec(truncate), d.shop.InsertEverywhere()); err != nil {
		return err
	}
	want, err := d.askMySQL(ctx)
	if err != nil {
		return err
	}

	heading("Querying the files in DuckDB, through the views that millrace hive prints")
	fmt.Println(viewQuery)
	var got [][]string
	err = d.await(ctx, func() error {
		got, err = d.askDuckDB(ctx)
		if err == nil && !slices.EqualFunc(got, want, slices.Equal) {
			err = fmt.Errorf("the view has\n%q\nand MySQL has\n%q", got, want)
		}
		return err
	})
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\n__table\tid\tdoubled\tnext_day\tremark")
	for _, row := range got {
		fmt.Fprintln(out, strings.ReplaceAll(strings.Join(row, "\t"), "\n", `\n`))
	}
	fmt.Fprintf(out, "\nMySQL gives the same %d rows.\n", len(want))
	return out.Flush()
}

func (d *demo) askMySQL(ctx context.Context) (all [][]string, _ error) {
	for _, shard := range [][2]string{{"orders_0", "remark"}, {"orders_1", "note"}, {"orders_2", "note"}} {
		_, rows, err := d.shop.DB.Query(ctx, fmt.Sprintf(shardQuery, shard[0], shard[1]))
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// askDuckDB reads a copy of the bucket, since DuckDB would have to download an extension to read S3.
func (d *demo) askDuckDB(ctx context.Context) (rows [][]string, _ error) {
	dir, err := os.MkdirTemp("", "millrace-demo-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var stderr strings.Builder
	hive := exec.CommandContext(ctx, d.binary, slices.Concat([]string{"hive", "--url", d.dev.URL, "--dialect", "duckdb", "--location", dir}, d.connectors)...)
	hive.Stderr = &stderr
	views, err := hive.Output()
	if err != nil {
		return nil, fmt.Errorf("millrace hive: %w\n%s", err, &stderr)
	}
	if err := d.copyBucket(ctx, dir); err != nil {
		return nil, err
	}
	asText := "SELECT [__table, id::TEXT, doubled::TEXT, strftime(next_day, '%Y-%m-%d %H:%M:%S.%g'), coalesce(remark, '" + servers.Null + "')] AS cells"
	lines, err := servers.DuckDB(ctx, dir, string(views)+asText+" FROM ("+viewQuery+")")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(lines) {
		var row struct{ Cells []string }
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			return nil, fmt.Errorf("DuckDB printed %q: %w", line, err)
		}
		rows = append(rows, row.Cells)
	}
	return rows, nil
}

func (d *demo) copyBucket(ctx context.Context, dir string) error {
	objects, err := servers.Objects(ctx, servers.S3Client(d.dev.S3URL), bucket)
	for key, content := range objects {
		path := filepath.Join(dir, key)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	return err
}
