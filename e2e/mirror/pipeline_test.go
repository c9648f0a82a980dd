//go:build servers && long

package mirror_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/icebergdev"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type props = map[string]string

func merged(all ...props) props {
	config := props{}
	for _, more := range all {
		maps.Copy(config, more)
	}
	return config
}

// lab is a MySQL server, a worker and a catalog.
type lab struct {
	db      *testenv.MySQLServer
	kafka   *testenv.KafkaServer
	worker  *testenv.Worker
	catalog testenv.IcebergCatalog
}

func startLab(t *testing.T) *lab {
	l := &lab{db: testenv.StartMySQL(t), kafka: testenv.Kafka(t), catalog: icebergdev.Start(t)}
	l.worker = testenv.StartWorker(t, merged(l.kafka.WorkerProps(), props{"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}))
	return l
}

// pipeline mirrors one database. The database, the source, the topic prefix and the namespace have the same name.
type pipeline struct {
	*lab
	name string
}

func (l *lab) newPipeline(t *testing.T, statements ...string) *pipeline {
	p := &pipeline{lab: l, name: strings.ReplaceAll(testenv.Unique("shop"), "-", "")}
	l.db.Exec(t, "CREATE DATABASE "+p.name)
	p.exec(t, statements...)
	return p
}

func (p *pipeline) exec(t *testing.T, statements ...string) {
	t.Helper()
	p.db.Exec(t, append([]string{"USE " + p.name, "SET time_zone = '+00:00', sql_mode = ''"}, statements...)...)
}

func (p *pipeline) sink() string { return p.name + "-mirror" }

func (p *pipeline) sourceConfig() props {
	return props{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.user": "cdc", "database.password": "cdc",
		"database.hostname": p.db.Host, "database.port": strconv.Itoa(p.db.Port), "database.include.list": p.name, "topic.prefix": p.name,
		"schema.history.internal.kafka.bootstrap.servers": p.kafka.Addr, "schema.history.internal.kafka.topic": "history." + p.name,
		"millrace.source.order": "true", "topic.creation.default.partitions": "2", "topic.creation.default.replication.factor": "1",
	}
}

// sinkConfig also reads the source's schema changes and heartbeats. It merges the tables NAME_0, NAME_1 and so on.
func (p *pipeline) sinkConfig() props {
	return merged(p.catalog.SinkSettings(), props{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "topics.regex": `(__debezium-heartbeat\.)?` + p.name + `(\..*)?`,
		"millrace.mirror.sources": p.name, "millrace.mirror.namespace": p.name,
		"iceberg.control.commit.interval-ms": "500", "consumer.override.metadata.max.age.ms": "500",
		"transforms": "name", "transforms.name.type": "RegexRouter", "transforms.name.regex": `\w+\.\w+\.(.*?)(_\d+)?$`, "transforms.name.replacement": "$1",
	})
}

// start creates the connectors, or changes their configs.
func (p *pipeline) start(t *testing.T, source, sink props) {
	t.Helper()
	p.worker.Call(t, http.MethodPut, "/connectors/"+p.name+"/config", merged(p.sourceConfig(), source), nil)
	p.worker.Call(t, http.MethodPut, "/connectors/"+p.sink()+"/config", merged(p.sinkConfig(), sink), nil)
}

func (p *pipeline) tableURL(table string) string {
	return p.catalog["uri"] + "/v1/namespaces/" + p.name + "/tables/" + table
}

func (p *pipeline) metadata(t *testing.T, table string) (*iceberg.Metadata, error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.tableURL(table), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("loading %s: %s", table, response.Status)
	}
	var loaded struct{ Metadata *iceberg.Metadata }
	err = json.NewDecoder(response.Body).Decode(&loaded)
	return loaded.Metadata, err
}

// await waits until a table has a snapshot and passes a check. Its error shows the sink's status.
func (p *pipeline) await(t *testing.T, table string, check func(*iceberg.Metadata) error) (m *iceberg.Metadata) {
	t.Helper()
	testenv.Eventually(t, func() (err error) {
		m, err = p.metadata(t, table)
		switch {
		case err != nil:
		case m.Head() == nil:
			err = fmt.Errorf("%s has no snapshot", table)
		default:
			err = check(m)
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, p.status(t))
		}
		return nil
	})
	return m
}

// status returns the sink's status, and what its first task holds to be suspect.
func (p *pipeline) status(t *testing.T) string {
	status := p.worker.Do(t, http.MethodGet, "/connectors/"+p.sink()+"/status", nil)
	suspects := p.worker.Do(t, http.MethodGet, "/millrace/connectors/"+p.sink()+"/tasks/0/suspect", nil)
	return fmt.Sprintf("%s\n%s", status.Body, suspects.Body)
}

func (p *pipeline) awaitStatus(t *testing.T, texts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		status := p.status(t)
		for _, text := range texts {
			if !strings.Contains(status, text) {
				return fmt.Errorf("%q is not in %s", text, status)
			}
		}
		return nil
	})
}

// describe lists a table's fields as name:type, with ! if one is required and * if it is an identifier.
func describe(m *iceberg.Metadata) string {
	var fields []string
	for _, f := range m.Schema().Fields() {
		text := f.Name + ":" + strings.ReplaceAll(f.Type.String(), " ", "")
		if f.Required {
			text += "!"
		}
		if slices.Contains(m.Schema().IdentifierFieldIDs, f.ID) {
			text += "*"
		}
		fields = append(fields, text)
	}
	return strings.TrimSuffix(strings.Join(fields, " "), " __source_order:string!")
}

func (p *pipeline) awaitSchema(t *testing.T, table, want string) *iceberg.Metadata {
	t.Helper()
	return p.await(t, table, func(m *iceberg.Metadata) error {
		if got := describe(m); got != want {
			return fmt.Errorf("%s has\n%s\nwant\n%s", table, got, want)
		}
		return nil
	})
}
