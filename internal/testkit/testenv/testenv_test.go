//go:build servers

package testenv_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestReadTopicReturnsEveryPartitionInOrder(t *testing.T) {
	kafka, topic := testenv.Kafka(t), testenv.Unique("topic")
	if got := kafka.ReadTopic(t, topic); len(got) != 0 {
		t.Fatalf("a missing topic holds %d records", len(got))
	}
	kafka.CreateTopic(t, topic, 3)
	kafka.Produce(t,
		&kgo.Record{Topic: topic, Partition: 2, Value: []byte("c")},
		&kgo.Record{Topic: topic, Partition: 0, Value: []byte("a")})
	kafka.Kcat(t, "b\n", "-P", "-t", topic, "-p", "0")

	var got []byte
	for _, record := range kafka.ReadTopic(t, topic) {
		got = append(got, record.Value...)
	}
	if string(got) != "abc" {
		t.Fatalf("read %q, want abc", got)
	}
}

func TestMySQLKeepsCommitsAcrossAKill(t *testing.T) {
	db := testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE d", "USE d", "CREATE TABLE t (a DECIMAL(5,2), b TEXT, c INT)",
		"INSERT INTO t VALUES (12.30, '😀', NULL)")
	db.Restart(t)
	got := db.Query(t, "SELECT *, @@gtid_mode, @@collation_server FROM d.t")
	want := [][]string{{"12.30", "😀", testenv.Null, "ON", "utf8mb4_0900_ai_ci"}}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestFailedStartShowsTheLog(t *testing.T) {
	_, err := servers.StartMySQL(t.Context(), servers.MySQLOptions{Flags: []string{"--gtid-mode=sideways"}})
	if err == nil || !strings.Contains(err.Error(), "sideways") {
		t.Fatalf("got %v, want mysqld's complaint about the flag", err)
	}
}

func TestMissingPackageManagerIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("MILLRACE_CACHE", t.TempDir())
	if _, err := servers.MinIOProgram(t.Context()); err == nil || !strings.Contains(err.Error(), "install micromamba") {
		t.Errorf("without conda: %v", err)
	}
	if _, err := servers.KafkaJars(t.Context()); err == nil || !strings.Contains(err.Error(), "install Maven") {
		t.Errorf("without Maven: %v", err)
	}
}

func TestObjectsReturnsKeysAndBytes(t *testing.T) {
	store, bucket, key := testenv.MinIO(t), testenv.Unique("bucket"), "dt=1/t+0+0.json"
	store.CreateBucket(t, bucket)
	put := &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader("{}")}
	if _, err := store.Client.PutObject(t.Context(), put); err != nil {
		t.Fatal(err)
	}
	if got := store.Objects(t, bucket); !reflect.DeepEqual(got, map[string][]byte{key: []byte("{}")}) {
		t.Fatalf("got %q", got)
	}
}
