package main

import (
	"maps"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

type format int

const (
	unwrapped format = iota
	envelope
	envelopeWithSchemas
	avro
)

// workload is one way of running the source. A zero field stands for the default.
type workload struct {
	name, title string
	shape       shape
	format      format
	snapshot    bool
	partitions  int
	// connector, worker and env are added to the connector's config, and to Millrace's properties and environment.
	connector, worker map[string]string
	env               []string
	// cpuTarget and rateTarget say how many times better than Java Millrace must be. Java runs only the workloads that have them.
	// A snapshot's rate is held against that of reading alone.
	cpuTarget, rateTarget float64
	// once times only the first pass.
	once bool
	// hasIcebergSink gives Java's worker that plugin in place of Debezium.
	hasIcebergSink bool
}

func (w workload) hasTargets() bool { return w.rateTarget > 0 }

// workloads of one shape are neighbours, so that they share a server.
var workloads = []workload{
	{name: "single", title: "Unwrapped, one-row transactions", shape: shape{rowFactor: 0.5, transaction: 1}, cpuTarget: 10, rateTarget: 6},
	{name: "schemas", title: "Envelope with schemas", format: envelopeWithSchemas, cpuTarget: 7, rateTarget: 4},
	{name: "envelope", title: "Envelope, schemaless", format: envelope, cpuTarget: 10, rateTarget: 6},
	{name: "unwrapped", title: "Unwrapped", cpuTarget: 10, rateTarget: 6},
	{name: "snapshot", title: "Snapshot, unwrapped", snapshot: true, cpuTarget: 10, rateTarget: 0.8},

	{name: "one-core", title: "`GOMAXPROCS=1`", env: []string{"GOMAXPROCS=1"}},
	{name: "two-cores", title: "`GOMAXPROCS=2`", env: []string{"GOMAXPROCS=2"}},
	{name: "lz4", title: "Compressed with LZ4", connector: map[string]string{"producer.override.compression.type": "lz4"}},
	{name: "avro", title: "Envelope in Avro", format: avro},
	{name: "exactly-once", title: "Exactly-once", worker: map[string]string{"exactly.once.source.support": "enabled"}},
	{name: "memory-limit", title: "`GOMEMLIMIT=24MiB`", env: []string{"GOMEMLIMIT=24MiB"}},
	{name: "partitions-100", title: "100 partitions", partitions: 100},
	{name: "mix", title: "50% inserts, 40% updates and 10% deletes, with no value repeated", shape: shape{mixed: true}},
	{name: "wide", title: "100 columns", shape: shape{rowFactor: 0.2, groups: 10}},
	{name: "large", title: "1 MB values", shape: shape{rowFactor: 0.0005, transaction: 1, hasLargeValues: true}},
	{name: "transaction", title: "All rows in one transaction", shape: shape{oneTransaction: true}},
	{name: "history", title: "100,000 history records", shape: shape{history: 100_000}, once: true},
	{name: "tables-5000", title: "5,000 tables", shape: shape{tables: 5000, transaction: 20}},
	{name: "tables-cores", title: "5,000 tables, `GOMAXPROCS=16`", shape: shape{tables: 5000, transaction: 20}, env: []string{"GOMAXPROCS=16"}, once: true},
	{name: "tables-schemas", title: "5,000 tables, envelope with schemas", shape: shape{tables: 5000, transaction: 20}, format: envelopeWithSchemas},
	{name: "tables-unlike", title: "5,000 tables, no two alike", shape: shape{tables: 5000, transaction: 20, distinctColumns: true}},
	{name: "rows", title: "Ten times the rows", shape: shape{rowFactor: 10}, once: true},
}

// Java's tuning.
const (
	lingerMillis = 20
	maxBatchRows = 4096
	maxQueueRows = 32768
	// maxRequestBytes is also the default.
	maxRequestBytes = 1 << 20
)

// javaTuning is for Java alone. Millrace runs with no performance setting.
var javaTuning = map[string]string{
	"max.batch.size":                     strconv.Itoa(maxBatchRows),
	"max.queue.size":                     strconv.Itoa(maxQueueRows),
	"poll.interval.ms":                   "10",
	"producer.override.acks":             "all",
	"producer.override.compression.type": "lz4",
	"producer.override.batch.size":       "524288",
	"producer.override.max.request.size": strconv.Itoa(maxRequestBytes),
	"producer.override.linger.ms":        strconv.Itoa(lingerMillis),
}

func (d *dataset) connection(kafkaAddr string) map[string]string {
	return map[string]string{
		"connector.class":                  "io.debezium.connector.mysql.MySqlConnector",
		"database.hostname":                d.db.Host,
		"database.port":                    strconv.Itoa(d.db.Port),
		"database.user":                    servers.MySQLUser,
		"database.password":                servers.MySQLPassword,
		"database.server.id":               "5401",
		"database.ssl.mode":                "disabled",
		"database.allowPublicKeyRetrieval": "true",
		"database.include.list":            "shop",
		"topic.prefix":                     d.name,
		"decimal.handling.mode":            "string",

		"schema.history.internal.kafka.bootstrap.servers": kafkaAddr,
		"schema.history.internal.kafka.topic":             d.historyTopic(),
	}
}

// topicName is where a dataset's rows go. Many tables are routed there too, since the time that a broker takes to
// create thousands of topics would hide all else.
func (d *dataset) topicName() string { return d.name + "." + d.table(0) }

func (d *dataset) sourceConfig(kafkaAddr string, f format, extra map[string]string) map[string]string {
	config := d.connection(kafkaAddr)
	maps.Copy(config, extra)
	maps.Copy(config, jsonConverters(f == envelopeWithSchemas))
	if f == unwrapped {
		config["transforms"] = "unwrap"
		config["transforms.unwrap.type"] = "io.debezium.transforms.ExtractNewRecordState"
		config["transforms.unwrap.delete.tombstone.handling.mode"] = "rewrite"
		config["transforms.unwrap.add.fields"] = "op,table,name,source.ts_ms,file,pos,row"
	}
	if d.tables > 1 {
		config["transforms"] = strings.TrimPrefix(config["transforms"]+",route", ",")
		config["transforms.route.type"] = "org.apache.kafka.connect.transforms.RegexRouter"
		config["transforms.route.regex"], config["transforms.route.replacement"] = ".*", d.topicName()
	}
	return config
}

func jsonConverters(schemas bool) map[string]string {
	config := map[string]string{}
	for _, side := range []string{"key", "value"} {
		config[side+".converter"] = "org.apache.kafka.connect.json.JsonConverter"
		config[side+".converter.schemas.enable"] = strconv.FormatBool(schemas)
	}
	return config
}

func avroConverters(registryURL string) map[string]string {
	config := map[string]string{}
	for _, side := range []string{"key", "value"} {
		config[side+".converter"] = "io.confluent.connect.avro.AvroConverter"
		config[side+".converter.schema.registry.url"] = registryURL
	}
	return config
}
