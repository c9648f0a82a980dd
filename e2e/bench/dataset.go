package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// A table is made of groups of the same ten columns: four integers, a decimal, two strings, two datetimes and a JSON
// document of five keys.
const (
	groupColumns    = 10
	groupDefinition = `id# BIGINT NOT NULL, user_id# BIGINT NOT NULL, quantity# INT NOT NULL, status# SMALLINT NOT NULL,
		amount# DECIMAL(12,2) NOT NULL, order_no# VARCHAR(32) NOT NULL, address# VARCHAR(120),
		created_at# DATETIME(3) NOT NULL, updated_at# DATETIME(3) NOT NULL, attributes# JSON`
	// seedRows random rows are copied over and over with new ids, which is far quicker than sending each. They repeat
	// too far apart for a compressor to notice.
	seedRows = 10_000
	// largeValue is the size of the extra column of a shape with large values.
	largeValue = 1_000_000
)

// shape describes a dataset. A zero field stands for the default.
type shape struct {
	// rowFactor is the number of rows as a multiple of -rows.
	rowFactor                      float64
	transaction, groups, tables    int
	oneTransaction, hasLargeValues bool
	// distinctColumns gives each table column names of its own. Otherwise the tables are shards.
	distinctColumns bool
	// mixed has updates and deletes among its rows. unwritten leaves it to the caller to start a source, and then to write them.
	mixed, unwritten bool
	// history is the number of further records in the schema history.
	history int
}

// dataset is a MySQL server whose binlog holds the rows, with a schema history and an offset from just before them.
type dataset struct {
	shape
	rows int
	name string // the topic prefix
	db   *servers.MySQL
	// offsets is a body for PATCH /connectors/NAME/offsets.
	offsets json.RawMessage
	file    string
	pos     uint32
}

func (d *dataset) historyTopic() string { return d.name + "-history" }

func (d *dataset) columns() int { return max(d.groups, 1) * groupColumns }

func (d *dataset) table(n int) string { return fmt.Sprintf("shop.orders%d", n%max(d.tables, 1)) }

// datasetFor returns the running dataset if it has the shape, and otherwise replaces it.
func (s *suite) datasetFor(ctx context.Context, wanted shape) (*dataset, error) {
	if s.data != nil && s.data.shape == wanted {
		return s.data, nil
	}
	if err := s.dropData(); err != nil {
		return nil, err
	}
	began := time.Now()
	db, err := servers.StartMySQL(ctx, servers.MySQLOptions{Flags: []string{
		"--innodb-buffer-pool-size=512M", "--innodb-redo-log-capacity=1G", "--innodb-file-per-table=OFF",
		"--innodb-doublewrite=OFF", "--innodb-flush-log-at-trx-commit=0", "--sync-binlog=0",
		"--table-open-cache=12000", "--table-open-cache-instances=1", "--table-definition-cache=6000",
	}})
	if err != nil {
		return nil, err
	}
	d := &dataset{shape: wanted, rows: s.opts.rows, name: s.unique("bench"), db: db}
	if wanted.rowFactor > 0 {
		d.rows = int(wanted.rowFactor * float64(s.opts.rows))
	}
	steps := []func(context.Context, *suite) error{d.createTables, d.markStart, d.padHistory, d.insertRows}
	if wanted.unwritten {
		steps = steps[:1]
	}
	for _, step := range steps {
		if err := step(ctx, s); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	log.Printf("writing %d rows took %.0f s", d.rows, time.Since(began).Seconds())
	s.data = d
	return d, nil
}

func (s *suite) dropData() error {
	if s.data == nil {
		return nil
	}
	db := s.data.db
	s.data = nil
	return db.Close()
}

// definition puts suffix behind the names of the first group's columns.
func (d *dataset) definition(suffix string) string {
	columns := strings.ReplaceAll(groupDefinition, "#", suffix)
	for group := 1; group < d.groups; group++ {
		columns += ", " + strings.ReplaceAll(groupDefinition, "#", strconv.Itoa(group))
	}
	if d.hasLargeValues {
		columns += ", document MEDIUMTEXT"
	}
	return "(" + columns + ", PRIMARY KEY (id" + suffix + "))"
}

func (d *dataset) createTables(ctx context.Context, _ *suite) error {
	statements := []string{"CREATE DATABASE shop", "CREATE DATABASE seed", "CREATE TABLE seed.orders " + d.definition("")}
	for n := range max(d.tables, 1) {
		suffix := ""
		if d.distinctColumns {
			suffix = "_" + strconv.Itoa(n)
		}
		statements = append(statements, "CREATE TABLE "+d.table(n)+" "+d.definition(suffix))
	}
	random := rand.New(rand.NewPCG(1, 0))
	var tuples []string
	for id, last := 0, min(d.rows, seedRows)-1; id <= last; id++ {
		tuples = append(tuples, d.tuple(random, id))
		if len(tuples) == 100 || d.hasLargeValues || id == last {
			statements = append(statements, "INSERT INTO seed.orders VALUES "+strings.Join(tuples, ","))
			tuples = nil
		}
	}
	return d.db.Exec(ctx, statements...)
}

// tuple has random values, so that they compress as real ones do. All rows are created within one hour.
func (d *dataset) tuple(random *rand.Rand, id int) string {
	datetime := func(day, hour int) string {
		return fmt.Sprintf("'2024-03-%02d %02d:%02d:%02d.%03d'", day, hour, random.IntN(60), random.IntN(60), random.IntN(1000))
	}
	var values []string
	for range max(d.groups, 1) {
		values = append(values, fmt.Sprintf(`%d,%d,%d,%d,%d.%02d,'NO%016d','%d Mill Lane, Flat %d, Springfield',%s,%s,`+
			`'{"channel":"app","coupon":%d,"gift":%t,"weight":%d.5,"sku":"S%06d"}'`,
			id, random.IntN(1e7), 1+random.IntN(9), random.IntN(5), random.IntN(1e4), random.IntN(100),
			random.Int64N(1e16), random.IntN(1000), random.IntN(100), datetime(1, 9), datetime(2+random.IntN(27), random.IntN(24)),
			random.IntN(1e4), random.IntN(2) == 0, random.IntN(50), random.IntN(1e6)))
	}
	if d.hasLargeValues {
		var text []byte
		for len(text) < largeValue {
			text = strconv.AppendInt(append(text, " item "...), random.Int64N(1e6), 36)
		}
		values = append(values, "'"+string(text[:largeValue])+"'")
	}
	return "(" + strings.Join(values, ",") + ")"
}

// markStart has Millrace read the empty tables' definitions. Every run starts from that history and offset.
func (d *dataset) markStart(ctx context.Context, s *suite) (err error) {
	c, err := s.startWorker(ctx, millrace, workload{worker: map[string]string{"offset.flush.interval.ms": "200"}})
	if err != nil {
		return err
	}
	defer c.finish(&err)
	config := d.sourceConfig(s.kafka.Addr, unwrapped, nil) // Other settings would make every table stale.
	config["snapshot.mode"] = "no_data"
	config["include.schema.changes"] = "false"
	config["heartbeat.interval.ms"] = "200"
	if err := errors.Join(c.create(ctx, config), c.resume(ctx)); err != nil {
		return err
	}
	if err := servers.Poll(ctx, waitTimeout, func() error {
		if err := c.Call(ctx, http.MethodGet, c.path()+"/offsets", nil, &d.offsets); err != nil {
			return err
		}
		if !bytes.Contains(d.offsets, []byte(`"pos"`)) || bytes.Contains(d.offsets, []byte(`"snapshot`)) {
			return fmt.Errorf("the snapshot has not ended: %s", d.offsets)
		}
		return nil
	}); err != nil {
		return err
	}
	_, status, err := d.db.Query(ctx, "SHOW BINARY LOG STATUS")
	if err != nil {
		return err
	}
	_, err = fmt.Sscan(status[0][0]+" "+status[0][1], &d.file, &d.pos)
	return err
}

// padHistory repeats the table's own records under 5,000 other names, as if each were dropped and created many times.
func (d *dataset) padHistory(ctx context.Context, s *suite) error {
	const names = 5000
	if d.history == 0 {
		return nil
	}
	existing, err := servers.ReadTopic(ctx, s.kafka.Addr, d.historyTopic())
	if err != nil {
		return err
	}
	var models, padding []*kgo.Record
	for _, record := range existing {
		if bytes.Contains(record.Value, []byte("orders0")) {
			models = append(models, record)
		}
	}
	if len(models) == 0 {
		return errors.New("the history does not hold the table")
	}
	for n := range d.history {
		value := bytes.ReplaceAll(models[n%len(models)].Value, []byte("orders0"), fmt.Appendf(nil, "old%d", n/len(models)%names))
		padding = append(padding, &kgo.Record{Topic: d.historyTopic(), Value: value})
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(ctx, padding...).FirstErr()
}

func (d *dataset) insertRows(ctx context.Context, _ *suite) error {
	if d.mixed {
		return d.writeMix(ctx)
	}
	columns, _, err := d.db.Query(ctx, "SELECT * FROM seed.orders LIMIT 0")
	if err != nil {
		return err
	}
	others := strings.Join(columns[1:], ",")
	step := 100
	if d.transaction > 0 {
		step = d.transaction
	}
	statements := []string{"SET autocommit=" + strconv.FormatBool(!d.oneTransaction)}
	for first := 0; first < d.rows; first += step {
		seed := first % seedRows
		statements = append(statements, fmt.Sprintf("INSERT INTO %s SELECT id+%d,%s FROM seed.orders WHERE id BETWEEN %d AND %d",
			d.table(first/step), first-seed, others, seed, seed+min(step, d.rows-first)-1))
	}
	return d.db.Exec(ctx, append(statements, "COMMIT")...)
}
