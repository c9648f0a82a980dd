package pipeline

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/file"
	"github.com/millrace-cdc/millrace/connectors/s3"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

func TestConnectorsThatAreNoPipelineAreRefused(t *testing.T) {
	bucket := connect.Props{
		"connector.class": "S3SinkConnector", "topics": "t", "s3.bucket.name": "warehouse", "flush.size": "1",
		"storage.class": "io.confluent.connect.s3.storage.S3Storage", "format.class": "io.confluent.connect.s3.format.json.JsonFormat",
	}
	configs := map[string]connect.Props{
		"lines":   {"connector.class": "FileStreamSource", "topic": "t", "file": "unused"},
		"console": {"connector.class": "FileStreamSink", "topics": "t"},
		"bucket":  bucket,
		"parquet": bucket.With(connect.Props{"format.class": "io.confluent.connect.s3.format.parquet.ParquetFormat"}),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Split(r.URL.Path, "/")[2]
		if configs[name] == nil {
			http.Error(w, `{"message":"Connector not found"}`, http.StatusNotFound)
			return
		}
		_ = json.NewEncoder(w).Encode(configs[name].With(connect.Props{"name": name}))
	}))
	defer server.Close()
	worker, err := workerconfig.ParseInherited(
		connect.Props{"bootstrap.servers": "unused.invalid:9092", "group.id": "unused", "key.converter": "JsonConverter", "value.converter": "JsonConverter"},
		workerconfig.Plugins{Always: append(s3.Plugins(), converters.Plugins()...), Files: file.Plugins()},
	)
	if err != nil {
		t.Fatal(err)
	}
	api, err := restclient.New(server.URL, restclient.DefaultPolicy())
	if err != nil {
		t.Fatal(err)
	}
	cluster := &Cluster{API: api, Worker: worker}
	for names, want := range map[string]string{
		"lines lines":          "name one sink",
		"lines bucket console": "bucket and console are both sinks",
		"lines console":        "console: it is no S3 or OSS sink",
		"lines bucket":         "lines is no MySQL or MariaDB source",
		"lines parquet":        "lines is no MySQL or MariaDB source",
		"lines other":          "404 Not Found: Connector not found",
	} {
		if _, err := cluster.Pipeline(t.Context(), strings.Fields(names)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
}
