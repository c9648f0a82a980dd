package check_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/check"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

const debezium = "io.debezium.connector.mysql.MySqlConnector"

var source = connect.Props{
	"name": "c", "connector.class": debezium, "database.hostname": "db", "database.user": "u", "database.password": "hush",
	"database.server.name": "shop", "database.history.kafka.topic": "history", "database.history.kafka.bootstrap.servers": "kafka:9092",
	"transforms": "u", "transforms.u.type": "io.debezium.transforms.ExtractNewRecordState",
}

func newWorker(t *testing.T) *spec.Worker {
	t.Helper()
	registry, err := plugins.New(millrace.Plugins()...)
	if err != nil {
		t.Fatal(err)
	}
	worker := &spec.Worker{Plugins: registry}
	props := connect.Props{"bootstrap.servers": "kafka:9092", "group.id": "g", "key.converter": "JsonConverter", "value.converter": "JsonConverter"}
	if err := connect.Parse(worker, props); err != nil {
		t.Fatal(err)
	}
	return worker
}

// millraceVersion is one that would be very old for Debezium.
const millraceVersion = "0.1.0"

// serve stands for a cluster that wants a login, and returns its host.
func serve(t *testing.T, version string, configs map[string]connect.Props) string {
	t.Helper()
	commit := "cb8625948210849f"
	if version == millraceVersion {
		commit = "millrace-" + version + "-228213e"
	}
	routes := http.NewServeMux()
	answer := func(path string, body func(*http.Request) any) {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "hush" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_ = json.NewEncoder(w).Encode(body(r))
		})
	}
	answer("/{$}", func(*http.Request) any { return connect.Props{"commit": commit} })
	answer("/connectors", func(*http.Request) any { return slices.Collect(maps.Keys(configs)) })
	answer("/connectors/{name}/config", func(r *http.Request) any { return configs[r.PathValue("name")] })
	answer("/connector-plugins", func(*http.Request) any { return []connect.Props{{"class": debezium, "version": version}} })
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func report(t *testing.T, version string, configs map[string]connect.Props) (text string, blocked int) {
	t.Helper()
	results, err := check.Check(t.Context(), &restclient.Flags{URL: "http://u:hush@" + serve(t, version, configs) + "/"}, newWorker(t))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	blocked = check.Print(&out, results)
	return out.String(), blocked
}

func TestEachConnectorGetsAResult(t *testing.T) {
	text, blocked := report(t, "3.7.1.Final", map[string]connect.Props{
		"a fine/one": source,
		"b":          {"connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector"},
		"c":          source.With(connect.Props{"transforms.u.type": "com.example.Own", "snapshot.mode": "custom"}),
		"d":          source.With(connect.Props{"database.port": "${vault:db:port}"}),
	})
	rest := text
	for _, want := range []string{
		"a fine/one: runs (" + debezium + ")\n  changes:", "b: CANNOT RUN", "in the way: connector.class",
		"c: CANNOT RUN", "in the way: transforms.u.type", "in the way: snapshot.mode",
		"d: runs (" + debezium + ")\n  changes:", "  not checked: database.port", "2 of 4",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
	if blocked != 2 || strings.Contains(text, "hush") {
		t.Errorf("%d are blocked in:\n%s", blocked, text)
	}
}

func TestMasksAreNoObstacleAndTyposAreNamed(t *testing.T) {
	text, blocked := report(t, "3.7.1.Final", map[string]connect.Props{"c": source.With(connect.Props{
		"database.password": "[hidden]", "column.mask.hash.MD5.with.salt.[hidden]": "a.b.c", "column.exclude.lsit": "a.b.d", "key.converter.schemas.enable": "false",
		"producer.override.security.protocol": "SASL_SSL", "producer.override.sasl.mechanism": "PLAIN", "producer.override.sasl.jaas.config": "[hidden]",
		"producer.override.ssl.keystore.key": "[hidden]", "producer.override.ssl.keystore.type": "PEM",
		"value.converter": "AvroConverter", "value.converter.schema.registry.url": "https://u:[hidden]@registry",
	})})
	for _, want := range []string{"did you mean column.exclude.list", "set key.converter too", "database.password, producer.override.sasl.jaas.config"} {
		if blocked > 0 || !strings.Contains(text, want) {
			t.Errorf("%q is missing, or the connector is blocked:\n%s", want, text)
		}
	}
}

func TestChangesFollowTheVersionAndTheConfig(t *testing.T) {
	const tinyint, headers, avro, op, deletes, order, oldOptions = "TINYINT", "context", "Avro", `op "r"`, "null value", "__deleted", "Java ignores them"
	all := []string{tinyint, headers, avro, op, deletes, order, oldOptions, "envelope", "does not tell"}
	rewrite := connect.Props{"transforms.u.delete.handling.mode": "rewrite", "transforms.u.add.fields": "op"}
	for _, c := range []struct {
		version string
		edits   connect.Props
		want    []string
	}{
		{"0.10.0.Final", nil, []string{tinyint, headers, avro, op, deletes}},
		{"1.9.7.Final", rewrite, []string{tinyint, headers, avro, order}},
		{"2.6.2.Final", connect.Props{"transforms": "", "extended.headers.enabled": "false"}, []string{tinyint, "envelope"}},
		{"3.1.3.Final", connect.Props{"transforms.u.delete.tombstone.handling.mode": "drop"}, []string{tinyint, headers}},
		{"3.6.1.Final", rewrite, []string{tinyint, oldOptions}},
		{"3.10.0.Final", nil, nil},
		{"", nil, []string{"does not tell"}},
	} {
		text, _ := report(t, c.version, map[string]connect.Props{"c": source.With(c.edits)})
		if got := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return !strings.Contains(text, word) }); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q in:\n%s", c.version, got, c.want, text)
		}
	}
}

func TestNothingChangesForAMillraceCluster(t *testing.T) {
	text, blocked := report(t, millraceVersion, map[string]connect.Props{"a": source, "b": source.With(connect.Props{"snapshot.mode": "custom"})})
	if blocked != 1 || strings.Contains(text, "changes:") {
		t.Errorf("%d are blocked in:\n%s", blocked, text)
	}
}

func TestSafeDefaultsAreNamedUnlessTheConfigDecides(t *testing.T) {
	const unsigned, years, misfit, null, zero, mask, aborted = "2^63", "0 to 99", "BOOL", "a NULL", "zero date", "a mask", "aborted"
	all := []string{unsigned, years, misfit, null, zero, mask, aborted}
	decided := source.With(connect.Props{
		"bigint.unsigned.handling.mode": "long", "enable.time.adjuster": "false", "event.converting.failure.handling.mode": "warn",
		"value.converter": "JsonConverter", "value.converter.replace.null.with.default": "true",
	})
	for _, c := range []struct {
		config connect.Props
		want   []string
	}{
		{source, []string{unsigned, years, misfit, null, zero}},
		{decided, []string{null, zero}},
		{decided.With(connect.Props{"transforms.u.replace.null.with.default": "false", "column.mask.with.4.chars": "d.t.c"}), []string{zero, mask}},
		{connect.Props{"connector.class": "io.confluent.connect.s3.S3SinkConnector"}, []string{null, aborted}},
	} {
		text, _ := report(t, "3.7.1.Final", map[string]connect.Props{"c": c.config})
		if got := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return !strings.Contains(text, word) }); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q in:\n%s", got, c.want, text)
		}
	}
}

func TestAWrongURLIsExplainedWithoutItsPassword(t *testing.T) {
	host := serve(t, "", nil)
	for address, want := range map[string]string{
		host:                            "expected the URL",
		"http://u:hush-wrong@" + host:   "wants a login",
		"http://u:hush@" + host + "/ui": "404",
		"https://u:hush@" + host:        "cannot reach",
	} {
		if _, err := check.Check(t.Context(), &restclient.Flags{URL: address}, newWorker(t)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}
