package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// feed writes change events of the benchmark's ten columns, as the source would. A real source on MySQL has written
// each table's first record and its history. The others come from here, since MySQL would take most of the run to make them.
type feed struct {
	// source is the connector's name, its topic prefix and its database.
	source string
	tables []*feedTable
	client *kgo.Client
	random *rand.Rand
	// orderPrefix and sent make each record's source.order.
	orderPrefix string
	sent        int64
	// sentUsers is the sum of user_id in all records.
	sentUsers int64
	produced  kgo.FirstErrPromise
}

type feedTable struct {
	name, topic string
	// users has each row's user_id by its id, or deletedRow.
	users []int32
}

const deletedRow = -1

// newFeed creates tables in MySQL, and leaves their source stopped on the worker.
func (l *lake) newFeed(ctx context.Context, c *benchWorker, tables int) (*feed, error) {
	s := l.suite
	f := &feed{source: s.unique("shop"), random: rand.New(rand.NewPCG(1, 0)), sent: int64(tables)}
	statements, topics := []string{"CREATE DATABASE " + f.source, "USE " + f.source}, []string(nil)
	for n := range tables {
		t := &feedTable{name: fmt.Sprint("orders", n), users: []int32{0}}
		t.topic = f.source + "." + f.source + "." + t.name
		f.tables, topics = append(f.tables, t), append(topics, t.topic)
		statements = append(statements, "CREATE TABLE "+t.name+" "+new(dataset).definition(""),
			"INSERT INTO "+t.name+" VALUES (0, 0, 1, 1, 1, 'NO', 'Mill Lane', '2024-03-01', '2024-03-01', '{}')")
	}
	created, err := s.admin.CreateTopics(ctx, 1, 1, nil, topics...)
	if err := errors.Join(err, created.Error(), l.db.Exec(ctx, statements...)); err != nil {
		return nil, err
	}
	config := (&dataset{name: f.source, db: l.db}).sourceConfig(s.kafka.Addr, unwrapped, nil)
	maps.Copy(config, map[string]string{
		"database.include.list": f.source, "millrace.source.order": "true", "include.schema.changes": "false", "transforms.unwrap.add.fields": "source.order",
	})
	c.connector = f.source
	if err := errors.Join(c.create(ctx, config), c.resume(ctx)); err != nil {
		return nil, err
	}
	if _, err := c.await(ctx, func(ctx context.Context) (sum int64, _ error) {
		ends, _ := s.admin.ListEndOffsets(ctx, topics...) // a topic that is not served yet counts as empty
		ends.Each(func(end kadm.ListedOffset) { sum += max(end.Offset, 0) })
		return sum, nil
	}, int64(tables)); err != nil {
		return nil, err
	}
	if err := errors.Join(c.stop(ctx), f.followFirstRecord(ctx, s.kafka.Addr)); err != nil {
		return nil, err
	}
	f.client, err = kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerLinger(lingerMillis*time.Millisecond), kgo.ProducerBatchMaxBytes(512<<10), kgo.MaxBufferedRecords(maxQueueRows))
	return f, err
}

// followFirstRecord takes the order of the source's own record, and checks that the feed's records have the same fields.
func (f *feed) followFirstRecord(ctx context.Context, kafkaAddr string) error {
	records, err := servers.ReadTopic(ctx, kafkaAddr, f.tables[0].topic)
	if err != nil {
		return err
	}
	var real, made map[string]any
	err = errors.Join(json.Unmarshal(records[0].Value, &real), json.Unmarshal(f.appendValue(nil, 0, 0, false), &made))
	if err != nil || !slices.Equal(slices.Sorted(maps.Keys(real)), slices.Sorted(maps.Keys(made))) {
		return errors.Join(err, fmt.Errorf("the source writes %s, and the feed %v", records[0].Value, made))
	}
	order := fmt.Sprint(real["__source_order"])
	f.orderPrefix = order[:strings.LastIndexByte(order, '-')+1]
	return nil
}

func (f *feed) appendValue(b []byte, id int, user int32, deleted bool) []byte {
	const march, hour = 1709251200000, 3600_000
	number := func(before string, n int64) { b = strconv.AppendInt(append(b, before...), n, 10) }
	random := f.random.Int64N
	number(`{"id":`, int64(id))
	number(`,"user_id":`, int64(user))
	number(`,"quantity":`, 1+random(9))
	number(`,"status":`, random(5))
	number(`,"amount":"`, random(1e4))
	number(`.`, 10+random(90))
	number(`","order_no":"NO`, 1e15+random(9e15))
	number(`","address":"`, random(1000))
	number(` Mill Lane, Flat `, random(100))
	number(`, Springfield","created_at":`, march+random(hour))
	number(`,"updated_at":`, march+random(27*24*hour))
	number(`,"attributes":"{\"sku\":\"S`, 1e5+random(9e5))
	number(`\",\"gift\":true,\"coupon\":`, random(1e4))
	number(`,\"weight\":`, random(50))
	b = strconv.AppendBool(append(b, `.5,\"channel\":\"app\"}","__deleted":"`...), deleted)
	b = append(append(b, `","__source_order":"`...), f.orderPrefix...)
	return append(strconv.AppendUint(b, 1<<63+uint64(f.sent), 16), `"}`...)
}

// mix is how many in a hundred changes are updates and deletes of random rows. The others are inserts.
type mix struct{ updates, deletes int }

var (
	onlyInserts = mix{}
	onlyUpdates = mix{updates: 100}
	usualMix    = mix{updates: 40, deletes: 10}
)

// send spreads changes evenly over the tables, and waits until Kafka has them.
func (f *feed) send(ctx context.Context, count int, m mix) error {
	for i := range count {
		t := f.tables[i%len(f.tables)]
		id, user, kind := f.random.IntN(len(t.users)), f.random.Int32N(1e7), f.random.IntN(100)
		if kind >= m.updates+m.deletes {
			id, t.users = len(t.users), append(t.users, deletedRow)
		}
		deleted := kind < m.deletes && t.users[id] != deletedRow // a change of a deleted row inserts it again
		t.users[id] = user
		if deleted {
			t.users[id] = deletedRow
		}
		f.sent++
		f.sentUsers += int64(user)
		key := append(strconv.AppendInt(append(make([]byte, 0, 448), `{"id":`...), int64(id), 10), '}')
		f.client.Produce(ctx, &kgo.Record{Topic: t.topic, Key: key, Value: f.appendValue(key[len(key):], id, user, deleted)}, f.produced.Promise())
	}
	return errors.Join(f.client.Flush(ctx), f.produced.Err())
}

// live returns the number of the table's rows, and the sum of their user_id.
func (t *feedTable) live() (rows, users int64) {
	for _, user := range t.users {
		if user != deletedRow {
			rows, users = rows+1, users+int64(user)
		}
	}
	return rows, users
}
