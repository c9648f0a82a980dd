package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// lake is the servers that the Iceberg parts share: MySQL, MinIO, Iceberg's reference catalog, and DuckDB to check the tables.
type lake struct {
	suite      *suite
	db         *servers.MySQL
	properties map[string]string
	reader     *servers.IcebergReader
	processes  []*servers.Process
}

func (s *suite) openLake(ctx context.Context) (*lake, error) {
	if s.lake != nil {
		return s.lake, nil
	}
	l := &lake{suite: s}
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(err, l.close())
	}
	s.lake = l
	return l, nil
}

func (s *suite) dropLake() error {
	l := s.lake
	if l == nil {
		return nil
	}
	s.lake = nil
	return l.close()
}

func (l *lake) start(ctx context.Context) error {
	store, err := servers.StartMinIO(ctx)
	if err != nil {
		return err
	}
	l.processes = append(l.processes, store.Process)
	if _, err := servers.S3Client(store.URL).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)}); err != nil {
		return err
	}
	catalog, err := servers.StartIcebergCatalog(ctx, store.URL, "s3://"+bucket+"/warehouse")
	if err != nil {
		return err
	}
	l.processes = append(l.processes, catalog.Process)
	l.properties = servers.IcebergS3Properties(store.URL)
	l.properties["type"], l.properties["uri"] = "rest", catalog.URL
	l.db, err = servers.StartMySQL(ctx, servers.MySQLOptions{Flags: []string{"--innodb-file-per-table=OFF", "--innodb-flush-log-at-trx-commit=0", "--sync-binlog=0"}})
	if err != nil {
		return err
	}
	l.processes = append(l.processes, l.db.Process)
	l.reader, err = servers.StartIcebergReader(ctx, servers.DuckDBReader, l.properties)
	if err == nil {
		l.processes = append(l.processes, l.reader.Process)
	}
	return err
}

func (l *lake) close() (err error) {
	for _, process := range l.processes {
		err = errors.Join(err, process.Close())
	}
	return err
}

// icebergSink is a running connector that lands a feed. Its name is also its namespace.
type icebergSink struct {
	lake    *lake
	worker  *benchWorker
	feed    *feed
	mirrors bool
}

func (l *lake) startSink(ctx context.Context, c *benchWorker, f *feed, mirrors bool, interval time.Duration) (*icebergSink, error) {
	c.connector = l.suite.unique("lake")
	config := jsonConverters(false)
	for name, value := range l.properties {
		config["iceberg.catalog."+name] = value
	}
	maps.Copy(config, map[string]string{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "topics.regex": f.source + `\..*`,
		"iceberg.control.commit.interval-ms": strconv.FormatInt(interval.Milliseconds(), 10),
	})
	if mirrors {
		maps.Copy(config, map[string]string{
			"millrace.mirror.sources": f.source, "millrace.mirror.namespace": c.connector, "transforms": "name",
			"transforms.name.type": "RegexRouter", "transforms.name.regex": `.*\.(.*)`, "transforms.name.replacement": "$1",
		})
	} else {
		maps.Copy(config, map[string]string{"iceberg.tables": c.connector + "." + f.tables[0].name, "iceberg.tables.auto-create-enabled": "true"})
	}
	k := &icebergSink{lake: l, worker: c, feed: f, mirrors: mirrors}
	if err := errors.Join(c.create(ctx, config), c.resume(ctx)); err != nil {
		return nil, err
	}
	_, err := k.await(ctx)
	return k, err
}

// await samples the worker once the tables have all of the feed.
func (k *icebergSink) await(ctx context.Context) (sample, error) {
	return k.worker.await(ctx, func(ctx context.Context) (sum int64, err error) {
		time.Sleep(50 * time.Millisecond)
		offsets, err := k.lake.suite.admin.FetchOffsets(ctx, "connect-"+k.worker.connector)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return 0, nil
		}
		offsets.Each(func(o kadm.OffsetResponse) { sum += max(o.At, 0) })
		if err != nil || k.worker.side != java || sum < k.feed.sent {
			return sum, err
		}
		var loaded struct{ Metadata *iceberg.Metadata } // Java's offsets move before its table does.
		err = servers.REST{URL: k.lake.properties["uri"]}.Call(ctx, http.MethodGet, "/v1/namespaces/"+k.worker.connector+"/tables/"+k.feed.tables[0].name, nil, &loaded)
		if err != nil || loaded.Metadata.Head() == nil {
			return 0, err
		}
		return strconv.ParseInt(loaded.Metadata.Head().Summary.Get("total-records"), 10, 64)
	}, k.feed.sent)
}

func (k *icebergSink) pause(ctx context.Context) error {
	if err := k.worker.call(ctx, http.MethodPut, k.worker.path()+"/pause", nil); err != nil {
		return err
	}
	return servers.Poll(ctx, waitTimeout, func() error {
		status, err := k.worker.Status(ctx, k.worker.connector)
		if err == nil && (len(status.Tasks) == 0 || status.Tasks[0].State != "PAUSED") {
			err = fmt.Errorf("the task is not paused: %+v", status.Tasks)
		}
		return err
	})
}

// catchUp measures a paused sink as it lands its backlog of some rows, and pauses it again.
// Millrace's CPU is counted until the upkeep that follows has ended.
func (k *icebergSink) catchUp(ctx context.Context, rows int) (m measurement, err error) {
	first, err := takeSample(k.worker.PID(), k.feed.sent-int64(rows))
	if err := errors.Join(err, k.worker.resume(ctx)); err != nil {
		return m, err
	}
	last, err := k.await(ctx)
	if err == nil && k.worker.side != java {
		last.cpu, err = k.awaitRest(ctx)
	}
	if err != nil {
		return m, err
	}
	m, err = between(first, last)
	if err != nil {
		return m, err
	}
	m.peakMiB, err = k.worker.memoryMiB(residentPeak)
	return m, errors.Join(err, k.pause(ctx))
}

// awaitRest returns the worker's CPU time once it has all but stood still for longer than a task's tick.
func (k *icebergSink) awaitRest(ctx context.Context) (time.Duration, error) {
	const window = 600 * time.Millisecond
	var previous sample
	for ctx.Err() == nil {
		now, err := takeSample(k.worker.PID(), 0)
		if err != nil || !previous.at.IsZero() && now.cpu-previous.cpu < window/25 {
			return now.cpu, err
		}
		previous = now
		time.Sleep(window)
	}
	return 0, ctx.Err()
}

// check has DuckDB read the first and the last table.
func (k *icebergSink) check(ctx context.Context) error {
	for _, t := range slices.Compact([]*feedTable{k.feed.tables[0], k.feed.tables[len(k.feed.tables)-1]}) {
		rows, users := k.feed.sent, k.feed.sentUsers
		if k.mirrors {
			rows, users = t.live()
		}
		answer, err := k.lake.reader.Query(ctx, "SELECT count(*), sum(user_id)::BIGINT FROM "+k.worker.connector+"."+t.name)
		if want := fmt.Sprint([][]int64{{rows, users}}); err != nil || fmt.Sprint(answer.Rows) != want {
			return errors.Join(err, fmt.Errorf("%s's table %s has the count and sum %v, not %s", k.worker.side, t.name, answer.Rows, want))
		}
	}
	return nil
}
