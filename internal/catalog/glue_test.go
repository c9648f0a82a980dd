package catalog_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, retriable bool, text string) {
	t.Helper()
	if err == nil || connect.IsRetriable(err) != retriable || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (retriable: %t), want %q (retriable: %t)", err, connect.IsRetriable(err), text, retriable)
	}
}

func orders(name, location string) *catalog.Table {
	return &catalog.Table{
		Name: name, Location: location, Parameters: map[string]string{"mark": "ours"},
		Columns: []catalog.Column{{Name: "id", Type: "bigint"}, {Name: "note", Type: "string"}}, PartitionKeys: []catalog.Column{{Name: "dt", Type: "string"}},
		Format: catalog.Format{
			SerDe: "org.apache.hive.hcatalog.data.JsonSerDe", Input: "org.apache.hadoop.mapred.TextInputFormat",
			Output: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
		},
	}
}

func newGlue(t *testing.T, endpoint string) *catalog.Glue {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	keys := awsauth.Options{AccessKey: "key", SecretKey: "secret"}
	g := catalog.NewGlue(catalog.GlueOptions{Credentials: keys, Region: "us-east-1", Endpoint: endpoint}, "ods")
	t.Cleanup(g.Close)
	return g
}

// glueRequest has the fields that the tests look at, of any call.
type glueRequest struct {
	Operation, VersionID, NextToken string
	PartitionInputList, Entries     []json.RawMessage
}

func fakeGlue(t *testing.T, answer func(glueRequest) (status int, body string)) *catalog.Glue {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := glueRequest{Operation: strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		status, body := answer(request)
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	return newGlue(t, server.URL)
}

func TestGlueAddsPartitionsInBatches(t *testing.T) {
	var sizes []int
	code := "AlreadyExistsException"
	g := fakeGlue(t, func(r glueRequest) (int, string) {
		sizes = append(sizes, len(r.PartitionInputList))
		return http.StatusOK, `{"Errors":[{"PartitionValues":["7"],"ErrorDetail":{"ErrorCode":"` + code + `"}}]}`
	})
	partitions := make([]catalog.Partition, 201)
	check(t, g.AddPartitions(t.Context(), orders("orders", "s3://lake/orders"), partitions))
	if !slices.Equal(sizes, []int{100, 100, 1}) {
		t.Errorf("the batches have %v partitions", sizes)
	}
	code = "InternalServiceException"
	expectError(t, g.AddPartitions(t.Context(), orders("orders", "s3://lake/orders"), partitions), false, `partition ["7"]: `+code)
}

func TestGlueAltersPartitionsBeforeTheirTable(t *testing.T) {
	const stale = `{"Values":["1"],"StorageDescriptor":{"Columns":[{"Name":"id","Type":"int"}]}}`
	current := strings.Replace(stale, "int", "bigint", 1)
	var writes []string
	g := fakeGlue(t, func(r glueRequest) (int, string) {
		switch {
		case r.Operation == "GetTable":
			return http.StatusOK, `{"Table":{"Name":"orders","VersionId":"4","StorageDescriptor":{"Location":"s3://lake/orders"}}}`
		case r.Operation == "GetPartitions" && r.NextToken == "":
			return http.StatusOK, `{"NextToken":"2","Partitions":[` + strings.Repeat(stale+",", 101) + current + `]}`
		case r.Operation == "GetPartitions":
			return http.StatusOK, `{"Partitions":[` + stale + "," + stale + `]}`
		}
		writes = append(writes, r.Operation+" "+strconv.Itoa(len(r.Entries))+" "+r.VersionID)
		return http.StatusOK, "{}"
	})
	table, err := g.Table(t.Context(), "orders")
	check(t, err)
	table.Columns = []catalog.Column{{Name: "id", Type: "bigint"}}
	check(t, g.AlterTable(t.Context(), table))
	want := []string{"BatchUpdatePartition 100 ", "BatchUpdatePartition 1 ", "BatchUpdatePartition 2 ", "UpdateTable 0 4"}
	if !slices.Equal(writes, want) {
		t.Errorf("got %q, want %q", writes, want)
	}
}

func TestGlueErrors(t *testing.T) {
	for _, c := range []struct {
		status    int
		code      string
		retriable bool
		text      string
	}{
		{400, "AccessDeniedException", false, "allow it to the sink's credentials"},
		{400, "UnrecognizedClientException", false, "check the sink's credentials"},
		{400, "InvalidInputException", false, "refuses to read orders: InvalidInputException: why"},
		{400, "ThrottlingException", true, "unavailable"},
		{500, "InternalServiceException", true, "unavailable"},
		{200, strings.Repeat("x", 64<<20), true, "too large"},
	} {
		g := fakeGlue(t, func(glueRequest) (int, string) { return c.status, `{"__type":"` + c.code + `","Message":"why"}` })
		_, err := g.Table(t.Context(), "orders")
		expectError(t, err, c.retriable, c.text)
	}
}

func TestGlueRefusesWhatItCannotHold(t *testing.T) {
	g := fakeGlue(t, func(glueRequest) (int, string) { return http.StatusOK, "{}" })
	check(t, g.CreateTable(t.Context(), orders("orders", "s3://lake/orders")))
	for i, spoil := range []func(*catalog.Table){
		func(t *catalog.Table) { t.Name = strings.Repeat("a", 256) },
		func(t *catalog.Table) { t.Name = "Orders" },
		func(t *catalog.Table) { t.Columns[0].Name = "two\nlines" },
		func(t *catalog.Table) { t.PartitionKeys[0].Type = "STRING" },
		func(t *catalog.Table) { t.Location = "s3a://lake/orders" },
		func(t *catalog.Table) { t.Query = "SELECT 1" },
	} {
		table := orders("orders", "s3://lake/orders")
		spoil(table)
		if err := g.CreateTable(t.Context(), table); !errors.Is(err, catalog.ErrUnfit) {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}
