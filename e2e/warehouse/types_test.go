//go:build servers && (long || hive || spark)

package warehouse_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// typedPipeline is a source and a sink with few settings, which land the table typed.every in a directory of the same name.
type typedPipeline struct {
	name, format string
	source       props
}

var (
	withSchemas = props{"value.converter.schemas.enable": "true", "bigint.unsigned.handling.mode": "precise"}
	unwrapped   = props{
		"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.unwrap.delete.tombstone.handling.mode": "rewrite", "transforms.unwrap.add.fields": "file,pos,row,source.ts_ms",
	}
	typedPipelines = []typedPipeline{
		{"defaults", "json.JsonFormat", nil},
		{"structured", "json.JsonFormat", merged(withSchemas, unwrapped, props{"time.precision.mode": "structured", "binary.handling.mode": "hex"})},
		{"parquet", "parquet.ParquetFormat", withSchemas},
		{"parquet_rows", "parquet.ParquetFormat", merged(withSchemas, unwrapped, props{"time.precision.mode": "connect"})},
		{"avro", "avro.AvroFormat", withSchemas},
	}
)

func merged(all ...props) props {
	config := props{}
	for _, more := range all {
		maps.Copy(config, more)
	}
	return config
}

func TestTypesInDuckDB(t *testing.T) { duckDB.checkTypes(t, landEveryType(t)) }

// landEveryType lands extreme values before and after columns are added, renamed and widened.
func landEveryType(t *testing.T) *pipeline {
	db := testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE typed", "USE typed", "SET time_zone = '+00:00'",
		"CREATE TABLE every (id INT PRIMARY KEY, oldName TEXT, n INT, price DECIMAL(10,2), exact DECIMAL(38,10), huge DECIMAL(65,30), serial BIGINT UNSIGNED, "+
			"day DATE, made DATETIME(3), seen TIMESTAMP(3) NULL, span TIME(3), bytes BLOB, bits BIT(12), spot POINT, ratio FLOAT)",
		"INSERT INTO every VALUES (1, 'a\"é', -2147483648, -99999999.99, -9999999999999999999999999999.9999999999, "+
			"-99999999999999999999999999999999999.999999999999999999999999999999, 18446744073709551615, "+
			"'1000-01-01', '1000-01-01 00:00:00.001', '1970-01-01 00:00:01', '00:00:00', x'00ff', 258, POINT(2.5, 1), 0.5)",
		"INSERT INTO every (id) VALUES (2), (3), (4)")
	s := newPipeline(t, map[string]*testenv.MySQLServer{"east": db})
	kafka := testenv.Kafka(t)
	for _, p := range typedPipelines {
		converters := merged(props{"value.converter": "JsonConverter", "value.converter.schemas.enable": "false"},
			props{"value.converter.schemas.enable": cmp.Or(p.source["value.converter.schemas.enable"], "false")})
		s.worker.CreateConnector(t, p.name, merged(converters, p.source, props{
			"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.user": "cdc", "database.password": "cdc",
			"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.include.list": "typed", "topic.prefix": s.prefix(p.name),
			"schema.history.internal.kafka.bootstrap.servers": kafka.Addr, "schema.history.internal.kafka.topic": "history." + s.prefix(p.name),
		}))
		s.worker.CreateConnector(t, p.name+"-sink", merged(converters, s.bucketProps(t), props{
			"connector.class": "io.confluent.connect.s3.S3SinkConnector", "format.class": "io.confluent.connect.s3.format." + p.format,
			"storage.class": "io.confluent.connect.s3.storage.S3Storage", "flush.size": "1", "behavior.on.null.values": "ignore",
			"topics.regex": s.prefix(p.name) + `\.typed\..*`, "consumer.override.group.id": s.prefix(p.name), "consumer.override.metadata.max.age.ms": "500",
			"transforms": "name", "transforms.name.type": "RegexRouter", "transforms.name.regex": ".*", "transforms.name.replacement": p.name,
		}))
	}
	awaitObjects := func(each int) {
		testenv.Eventually(t, func() error {
			if count := len(s.objects(t)); count < each*len(typedPipelines) {
				return fmt.Errorf("only %d objects have landed", count)
			}
			return nil
		})
	}
	awaitObjects(4)
	db.Exec(t, "USE typed", "SET time_zone = '+00:00'", "DELETE FROM every WHERE id = 3",
		"UPDATE every SET price = 0.05, exact = 0.0000000001, huge = 1.5, serial = 128, made = '1969-12-31 23:59:59.999' WHERE id = 4",
		"ALTER TABLE every RENAME COLUMN oldName TO newName, MODIFY n BIGINT, MODIFY price DECIMAL(14,4), ADD big BIGINT DEFAULT 9007199254740993",
		"INSERT INTO every VALUES (5, '', 9223372036854775807, 9999999999.9999, 9999999999999999999999999999.9999999999, "+
			"99999999999999999999999999999999999.999999999999999999999999999999, 0, "+
			"'9999-12-31', '9999-12-31 23:59:59.999', '2038-01-19 03:14:07.5', '23:59:59.5', '', 4095, NULL, -1.25, NULL)")
	awaitObjects(7)
	s.copyBucket(t)
	return s
}

// checkTypes compares each pipeline's latest rows with MySQL's, in a session whose time zone is not the views'.
func (e engine) checkTypes(t *testing.T, landed *pipeline) {
	s := new(*landed)
	s.dir = t.TempDir() // Each engine keeps its own catalog there.
	check(t, os.CopyFS(s.dir, os.DirFS(landed.dir)))
	e.install(t, s)
	const columns = "id, newName, n, price, exact, serial, day, made, seen, span, hex(bytes), ratio, big"
	inMySQL := func(columns string) (lines []string) {
		for _, row := range s.dbs["east"].Query(t, "SELECT "+columns+" FROM typed.every") {
			lines = append(lines, strings.Join(row, "|"))
		}
		return lines
	}
	rows := strings.Replace(columns, "seen", "CONVERT_TZ(seen, @@time_zone, '+00:00') + INTERVAL 9 HOUR", 1) + ", bits + 0, ST_X(spot), NULL"
	script, want := e.farZone, map[string][]string{}
	for _, p := range typedPipelines {
		printed := s.millrace(t, "hive", p.name, p.name+"-sink", "--dialect", e.dialect, "--time-zone", "Asia/Tokyo", "--location", filepath.Join(s.dir, "files"))
		if e.dialect == "duckdb" && p.name == "avro" {
			printed.expect(t, 1, "DuckDB cannot read Avro files whose columns differ")
			continue
		}
		script += printed.expect(t, 0).stdout
		ours, theirs := columns+", bits, spot['x'], millrace_unreadable", rows
		if p.format == "json.JsonFormat" {
			ours, theirs = ours+", huge", theirs+", huge"
		} else {
			printed.expect(t, 0, `the column "huge" is left out, since no one type reads it`)
		}
		script += e.selection(p.name, ours, p.name+"_latest")
		want[p.name] = inMySQL(theirs)
	}
	e.expect(t, s, script, want)
}
