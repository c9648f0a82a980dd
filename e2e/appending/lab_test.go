//go:build (servers && iceberg) || compat

package appending_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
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

// lab is a broker and Iceberg's reference catalog.
type lab struct {
	kafka   *testenv.KafkaServer
	catalog testenv.IcebergCatalog
}

func newLab(t *testing.T) *lab {
	return &lab{kafka: testenv.Kafka(t), catalog: testenv.StartIcebergCatalog(t, testenv.MinIO(t))}
}

func (l *lab) config(topic string, schemas bool) props {
	return merged(l.catalog.SinkSettings(), props{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "topics": topic,
		"iceberg.control.commit.interval-ms": "1000", "iceberg.tables.auto-create-enabled": "true",
		"key.converter": "org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable": fmt.Sprint(schemas),
		"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": fmt.Sprint(schemas),
	})
}

// produce takes each record as VALUE, or as KEY => VALUE. An empty value is a tombstone.
func (l *lab) produce(t *testing.T, topic string, lines ...string) {
	var records []*kgo.Record
	for _, line := range lines {
		r := &kgo.Record{Topic: topic}
		if key, value, hasKey := strings.Cut(line, " => "); hasKey {
			r.Key, line = []byte(key), value
		}
		if line != "" {
			r.Value = []byte(line)
		}
		records = append(records, r)
	}
	l.kafka.Produce(t, records...)
}

func (l *lab) metadata(t *testing.T, table string) (*iceberg.Metadata, error) {
	name, _ := iceberg.ParseName(table)
	var loaded struct{ Metadata *iceberg.Metadata }
	err := servers.REST{URL: l.catalog["uri"]}.Call(t.Context(), http.MethodGet, "/v1/namespaces/"+name.Namespace+"/tables/"+name.Table, nil, &loaded)
	return loaded.Metadata, err
}

func (l *lab) awaitRows(t *testing.T, worker *testenv.Worker, connector, table string, rows int) (m *iceberg.Metadata) {
	t.Helper()
	testenv.Within(t, 3*testenv.Timeout, func() (err error) {
		worker.RequireNoFailure(t, connector)
		m, err = l.metadata(t, table)
		if err == nil && (m.Head() == nil || m.Head().Summary.Get("total-records") != fmt.Sprint(rows)) {
			err = fmt.Errorf("%s does not have %d rows: %+v", table, rows, m.Head())
		}
		return err
	})
	return m
}

func withSchema(fields, payload string) string {
	return `{"schema":{"type":"struct","name":"row","fields":[` + fields + `]},"payload":` + payload + `}`
}

const everyType = `{"field":"id","type":"int32"},{"field":"tiny","type":"int8"},{"field":"small","type":"int16","optional":true},{"field":"big","type":"int64"},
	{"field":"f","type":"float"},{"field":"d","type":"double"},{"field":"yes","type":"boolean"},{"field":"a note","type":"string","optional":true},
	{"field":"raw","type":"bytes"},{"field":"price","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},
	{"field":"born","type":"int32","name":"org.apache.kafka.connect.data.Date"},{"field":"at","type":"int64","name":"org.apache.kafka.connect.data.Timestamp"},
	{"field":"micros","type":"int64","name":"io.debezium.time.MicroTimestamp"},{"field":"tags","type":"array","items":{"type":"string"}},
	{"field":"counts","type":"map","keys":{"type":"string"},"values":{"type":"int32","optional":true}},
	{"field":"place","type":"struct","optional":true,"fields":[{"field":"city","type":"string"},{"field":"zip","type":"int32","optional":true}]}`

var everyTypeRecords = []string{
	withSchema(everyType, `{"id":1,"tiny":-128,"small":7,"big":9223372036854775807,"f":1.5,"d":-0.1,"yes":true,"a note":"订单 and more than sixteen letters","raw":"AP8=",
		"price":"BM4=","born":19782,"at":1709214300500,"micros":5,"tags":["a","b"],"counts":{"k":1},"place":{"city":"Oslo","zip":150}}`),
	withSchema(everyType, `{"id":-2,"tiny":0,"small":null,"big":-5,"f":0,"d":1e300,"yes":false,"a note":null,"raw":"",
		"price":"+zI=","born":-1,"at":-1000,"micros":0,"tags":[],"counts":{"n":null},"place":null}`),
}

const everyPartition = "yes, month(born), hours(at), bucket(id, 16), truncate(big,1000), truncate(price, 50), truncate(place.city, 2)"

func sortedRows(answer servers.Answer) []string {
	var rows []string
	for _, row := range answer.Rows {
		rows = append(rows, strings.Join(row, "|"))
	}
	slices.Sort(rows)
	return rows
}
