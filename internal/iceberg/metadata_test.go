package iceberg_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

// foreignMetadata has members that the package has no fields for, at each level.
const foreignMetadata = `{"format-version":3,"table-uuid":"0f0e0d0c-0000-4000-8000-000000000001","location":"s3://lake/t",
"last-sequence-number":2,"last-updated-ms":20,"last-column-id":1,"current-schema-id":1,"next-row-id":0,
"schemas":[{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"a","required":false,"type":"a-future-type"}]},
  {"type":"struct","schema-id":1,"note":"x","fields":[{"id":1,"name":"a","required":false,"type":"long","write-default":9007199254740993}]}],
"default-spec-id":0,"partition-specs":[{"spec-id":0,"fields":[]}],"last-partition-id":999,"properties":{"owner":"ann"},
"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]}],"a-future-member":[9007199254740993],
"current-snapshot-id":2,"refs":{"main":{"snapshot-id":2,"type":"branch","min-snapshots-to-keep":4}},
"snapshots":[{"snapshot-id":1,"sequence-number":1,"timestamp-ms":10,"manifest-list":"s3://lake/t/1.avro","summary":{"operation":"append"}},
  {"snapshot-id":2,"parent-snapshot-id":1,"sequence-number":2,"timestamp-ms":20,"manifest-list":"s3://lake/t/2.avro","key-id":"k"}],
"statistics":[{"snapshot-id":1,"statistics-path":"s3://lake/t/1.stats"},{"snapshot-id":2,"statistics-path":"s3://lake/t/2.stats"}],
"snapshot-log":[{"snapshot-id":1,"timestamp-ms":10},{"snapshot-id":2,"timestamp-ms":20}]}`

func parse(text string) (*iceberg.Metadata, error) {
	var m iceberg.Metadata
	err := json.Unmarshal([]byte(text), &m)
	return &m, err
}

func tree(text []byte) (value map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return value
}

func TestApplyKeepsWhatItDoesNotKnow(t *testing.T) {
	base := must(parse(foreignMetadata))
	next := must(iceberg.Apply(base, nil, []iceberg.Update{{Action: iceberg.RemoveSnapshots, SnapshotIDs: []int64{1}}}, time.UnixMilli(20)))
	want := tree([]byte(foreignMetadata))
	if got := tree(must(json.Marshal(base))); !reflect.DeepEqual(got, want) {
		t.Errorf("the base became\n%v\nwant\n%v", got, want)
	}
	for _, member := range []string{"snapshots", "statistics", "snapshot-log"} {
		want[member] = want[member].([]any)[1:]
	}
	if got := tree(must(json.Marshal(next))); !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func TestMetadataThatIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"format-version":3`, `"format-version":1`, "set its property format-version to 2"},
		{`"format-version":3`, `"format-version":4`, "only 2 and 3"},
		{`"current-schema-id":1`, `"current-schema-id":0`, "cannot read the table's schema"},
		{`"default-spec-id":0`, `"default-spec-id":5`, "no partition spec 5"},
		{`"main":{"snapshot-id":2`, `"main":{"snapshot-id":5`, "snapshot 5"},
		{`"snapshots":[`, `"snapshots":[null,`, "null"},
	} {
		_, err := parse(strings.Replace(foreignMetadata, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestRequirements(t *testing.T) {
	base := must(parse(foreignMetadata))
	for text, holds := range map[string]bool{
		`{"ref":"main","snapshot-id":2,"type":"assert-ref-snapshot-id"}`:                 true,
		`{"ref":"main","snapshot-id":1,"type":"assert-ref-snapshot-id"}`:                 false,
		`{"ref":"main","snapshot-id":null,"type":"assert-ref-snapshot-id"}`:              false,
		`{"ref":"audit","snapshot-id":null,"type":"assert-ref-snapshot-id"}`:             true,
		`{"type":"assert-table-uuid","uuid":"another"}`:                                  false,
		`{"type":"assert-current-schema-id","current-schema-id":0}`:                      false,
		`{"type":"assert-last-assigned-field-id","last-assigned-field-id":1}`:            true,
		`{"type":"assert-default-spec-id","default-spec-id":0}`:                          true,
		`{"type":"assert-last-assigned-partition-id","last-assigned-partition-id":1000}`: false,
	} {
		var requirement iceberg.Requirement
		must(0, json.Unmarshal([]byte(text), &requirement))
		_, err := iceberg.Apply(base, []iceberg.Requirement{requirement}, nil, time.Time{})
		if written := string(must(json.Marshal(requirement))); written != text || (err == nil) != holds || !holds && !errors.Is(err, iceberg.ErrConflict) {
			t.Errorf("%s is written as %s, and gives %v", text, written, err)
		}
	}
}

func TestMetadataFilesAreNumberedAndBounded(t *testing.T) {
	store := icebergtest.New(nil)
	m := must(iceberg.NewMetadata(iceberg.Definition{Schema: iceberggo.NewSchema(0, id), Location: "s3://lake/t/", Properties: map[string]string{
		"write.metadata.previous-versions-max": "2", "write.metadata.delete-after-commit.enabled": "true",
	}}, time.Now()))
	must(0, iceberg.WriteMetadata(t.Context(), store, m))
	for range 5 {
		base := must(iceberg.ReadMetadata(t.Context(), store, m.File))
		m = must(iceberg.Apply(base, nil, nil, time.Now()))
		must(0, iceberg.WriteMetadata(t.Context(), store, m))
		iceberg.DeleteOldMetadata(t.Context(), store, base, m)
	}
	if !strings.HasPrefix(m.File, "s3://lake/t/metadata/00005-") || len(store.Sizes()) != 3 || !strings.HasPrefix(path.Base(m.MetadataLog[0].File), "00003-") {
		t.Errorf("the latest file is %s, its log is %v, and the store has %d files", m.File, m.MetadataLog, len(store.Sizes()))
	}
}

func TestACompressedMetadataFile(t *testing.T) {
	var compressed bytes.Buffer
	writer, store := gzip.NewWriter(&compressed), icebergtest.New(nil)
	must(writer.Write([]byte(foreignMetadata)))
	must(0, errors.Join(writer.Close(), iceberg.WriteBytes(t.Context(), store, "s3://lake/t/1.gz.metadata.json", compressed.Bytes())))
	if m := must(iceberg.ReadMetadata(t.Context(), store, "s3://lake/t/1.gz.metadata.json")); m.HeadID() != 2 {
		t.Errorf("the head is %d", m.HeadID())
	}
}

func TestASummaryKeepsItsEntries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "entries")
		var summary iceberg.Summary
		must(0, json.Unmarshal(must(json.Marshal(iceberg.NewSummary(entries))), &summary))
		if got := maps.Collect(summary.All()); !maps.Equal(got, entries) {
			t.Fatalf("got %q", got)
		}
		for name, value := range entries {
			if summary.Get(name) != value || summary.Get(name+"?") != entries[name+"?"] {
				t.Fatalf("%q is %q", name, summary.Get(name))
			}
		}
	})
}
