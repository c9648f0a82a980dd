//go:build servers && (long || hive || iceberg)

package week_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var seed = flag.Uint64("seed", 1, "fixes the rows and the order of the events")

func TestMain(m *testing.M) { testenv.Main(m) }

type props = map[string]string

// style is one way to configure the pipeline.
type style struct {
	name string
	// converters are for every connector, and sink is for the S3 sinks.
	converters, source, sink props
	// tables are those that have latest rows in this style.
	tables []string
	// hugeUnsigned means that the records can hold a BIGINT UNSIGNED from 2^63 on.
	hugeUnsigned bool
}

var schemalessJSON = props{
	"key.converter": "org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable": "false",
	"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
}

var styles = []style{{
	name: "rows", hugeUnsigned: true, tables: slices.DeleteFunc(slices.Clone(tableNames), func(name string) bool { return name == keyless }),
	converters: schemalessJSON,
	source: props{
		"decimal.handling.mode":               "string",
		"transforms":                          "shards,unwrap",
		"transforms.shards.type":              "io.debezium.transforms.ByLogicalTableRouter",
		"transforms.shards.topic.regex":       `([^.]+)\.(?:shop|tenant_\d+)\.(orders|users)(?:_\d+)?$`,
		"transforms.shards.topic.replacement": "$1.shop.$2",
		"transforms.unwrap.type":              "io.debezium.transforms.ExtractNewRecordState",
		"transforms.unwrap.add.fields":        "name,db,table,source.order,source.ts_ms,file,pos,row",

		"transforms.unwrap.delete.tombstone.handling.mode": "rewrite",
	},
	sink: props{"s3.compression.type": "gzip"},
}, {
	// Debezium's change events, with every value in its default form.
	name: "envelopes", tables: tableNames, sink: props{"behavior.on.null.values": "ignore"},
}}

func merged(configs ...props) props {
	all := props{}
	for _, config := range configs {
		maps.Copy(all, config)
	}
	return all
}

// week is two servers, the workers that capture them, and the sinks that land their tables.
type week struct {
	style
	random *rand.Rand
	// servers are east, which has GTIDs and a replica, and west, which has neither.
	servers []*server
	replica *testenv.MySQLServer
	// eastAddress follows a failover, as a DNS name would.
	eastAddress *testenv.Relay
	workers     []*testenv.Worker
	workerProps props
	// tag keeps the week's topics, buckets and databases apart from another's.
	tag        string
	connectors []string
}

// runWeek creates the connectors, with one S3 sink for each of sinks, and runs the events.
func runWeek(t *testing.T, s style, sinks ...props) *week {
	w := startWeek(t, s, s.name, sinks...)
	w.run(t, 0, nil)
	return w
}

// startWeek creates the sources and the S3 sinks, which are named sink0, sink1 and so on.
func startWeek(t *testing.T, s style, tag string, sinks ...props) *week {
	w := &week{style: s, random: rand.New(rand.NewPCG(*seed, uint64(len(s.name)))), tag: tag}
	w.startServers(t)
	w.workerProps = merged(testenv.Kafka(t).WorkerProps(), props{"offset.flush.interval.ms": "500"})
	w.workers = []*testenv.Worker{testenv.StartWorker(t, w.workerProps), testenv.StartWorker(t, w.workerProps)}
	w.post(t, "east", w.sourceConfig(t, "east", w.eastAddress.Host, w.eastAddress.Port))
	w.post(t, "west", w.sourceConfig(t, "west", w.servers[1].db.Host, w.servers[1].db.Port))
	for i, extra := range sinks {
		name := fmt.Sprint("sink", i)
		w.post(t, name, merged(w.sinkConfig(t, name), extra))
	}
	return w
}

// run goes through the events, and spreads count calls of fault among them.
func (w *week) run(t *testing.T, count int, fault func()) {
	for _, s := range w.servers {
		w.awaitRead(t, s)
	}

	const days = 7
	for i, k := range w.random.Perm(len(events)) {
		t.Logf("day %d: %s", 1+i*days/len(events), events[k].name)
		events[k].run(t, w)
		w.traffic(t, w.servers[w.random.IntN(len(w.servers))], 2)
		for range (i+1)*count/len(events) - i*count/len(events) {
			fault()
		}
		if w.random.IntN(4) == 0 { // Sometimes the pipeline catches up, and otherwise events pile up.
			w.awaitRead(t, w.servers[w.random.IntN(len(w.servers))])
		}
	}
}

func (w *week) startServers(t *testing.T) {
	east, west := &server{"east", testenv.StartMySQL(t)}, &server{"west", testenv.StartMySQL(t, testenv.GTIDs(false))}
	w.servers = []*server{east, west}
	w.eastAddress = testenv.StartRelay(t, east.db.Addr())
	east.exec(t, "FLUSH BINARY LOGS", "FLUSH BINARY LOGS") // so that every position on the replica is lower
	w.replica = testenv.StartMySQL(t)
	w.replica.Exec(t, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_AUTO_POSITION=1",
		east.db.Host, east.db.Port), "START REPLICA")
	for _, s := range w.servers {
		s.exec(t, schema...)
		w.traffic(t, s, 40)
	}
}

func (w *week) sourceConfig(t *testing.T, name, host string, port int) props {
	return merged(props{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.hostname": host, "database.port": strconv.Itoa(port),
		"database.user": servers.MySQLUser, "database.password": servers.MySQLPassword, "database.include.list": `shop,tenant_\d+`,
		"topic.prefix": w.tag + "-" + name, "snapshot.mode": "when_needed", "millrace.source.order": "true",
		"schema.history.internal.kafka.bootstrap.servers": testenv.Kafka(t).Addr, "schema.history.internal.kafka.topic": "history." + w.tag + "-" + name,
	}, w.converters, w.source)
}

func (w *week) bucket(sink string) string { return w.tag + "-" + sink }

// subscription has a sink read the topics of both sources, and merge the shards of each table.
func (w *week) subscription(sink string) props {
	topics := w.tag + `-(?:east|west)\.(?:shop|tenant_\d+)\.([a-z]+)(?:_\d+)?$`
	return merged(w.converters, props{
		"tasks.max": "2", "topics.regex": topics,
		"consumer.override.group.id": w.bucket(sink), "consumer.override.metadata.max.age.ms": "1000",
		"transforms": "merge", "transforms.merge.type": "org.apache.kafka.connect.transforms.RegexRouter",
		"transforms.merge.regex": topics, "transforms.merge.replacement": "$1",
	})
}

func (w *week) sinkConfig(t *testing.T, name string) props {
	store := testenv.MinIO(t)
	store.CreateBucket(t, w.bucket(name))
	return merged(w.subscription(name), props{
		"connector.class": "io.confluent.connect.s3.S3SinkConnector",
		"store.url":       store.URL, "s3.region": store.Region, "s3.bucket.name": w.bucket(name),
		"aws.access.key.id": store.AccessKey, "aws.secret.access.key": store.SecretKey,
		"storage.class": "io.confluent.connect.s3.storage.S3Storage", "format.class": "io.confluent.connect.s3.format.json.JsonFormat",
		"flush.size": "10000", "rotate.schedule.interval.ms": "4000", "topics.dir": "ods",
		"partitioner.class": "io.confluent.connect.storage.partitioner.TimeBasedPartitioner", "timestamp.extractor": "Record",
		"path.format": "'dt'=YYYY-MM-dd/'minute'=HHmm", "partition.duration.ms": "60000", "locale": "en", "timezone": "UTC",
		"millrace.sources": "east,west",
	}, w.sink)
}

func (w *week) post(t *testing.T, name string, config props) {
	w.workers[0].CreateConnector(t, name, config)
	w.workers[0].AwaitTasks(t, name, "RUNNING")
	w.connectors = append(w.connectors, name)
}

// await waits for a condition, and ends the test as soon as a task has failed.
func (w *week) await(t *testing.T, condition func() error) {
	t.Helper()
	testenv.Within(t, 4*time.Minute, func() error {
		for _, name := range w.connectors {
			if status, err := w.workers[0].REST.Status(t.Context(), name); err == nil && status.Failure() != nil {
				t.Fatalf("%s: %v", name, status.Failure())
			}
		}
		return condition()
	})
}

// awaitRead waits until a source has committed the present end of its server's binlog.
func (w *week) awaitRead(t *testing.T, s *server) {
	t.Helper()
	end := s.db.Query(t, "SHOW BINARY LOG STATUS")[0]
	endPos, _ := strconv.ParseInt(end[1], 10, 64)
	w.await(t, func() error {
		var reply struct {
			Offsets []struct {
				Offset struct {
					File     string
					Pos      int64
					Snapshot any
				}
			}
		}
		if err := w.workers[0].REST.Call(t.Context(), "GET", "/connectors/"+s.name+"/offsets", nil, &reply); err != nil || len(reply.Offsets) == 0 {
			return errors.Join(errors.New(s.name+" has no offset"), err)
		}
		if at := reply.Offsets[0].Offset; at.Snapshot != nil || at.File != end[0] || at.Pos < endPos {
			return fmt.Errorf("%s is at %+v, and the binlog ends at %v", s.name, at, end[:2])
		}
		return nil
	})
}
