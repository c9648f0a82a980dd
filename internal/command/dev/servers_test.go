package dev_test

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/command/dev"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const bucket = "warehouse"

func start(t *testing.T, dir string) *dev.Servers {
	t.Helper()
	s, err := dev.Start(t.Context(), dev.Options{Dir: dir, Buckets: []string{bucket}})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func kafkaClient(t *testing.T, s *dev.Servers) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.KafkaAddr), kgo.AllowAutoTopicCreation())
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestDataSurvives(t *testing.T) {
	stops := map[string]func(t *testing.T, s *dev.Servers, dir string) string{
		"a clean stop": func(t *testing.T, s *dev.Servers, dir string) string {
			check(t, s.Close())
			return dir
		},
		// A copy of the folder of a running server is what a kill would leave.
		"a kill": func(t *testing.T, _ *dev.Servers, dir string) string {
			copied := t.TempDir()
			check(t, os.CopyFS(copied, os.DirFS(dir)))
			return copied
		},
	}
	for name, stop := range stops {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := start(t, dir)
			fill(t, s)
			checkFilled(t, start(t, stop(t, s, dir)))
		})
	}
}

const landedKey = "ods/dt=2026-12-25/hour=09/east.shop.orders+0+0000000000.json"

func fill(t *testing.T, s *dev.Servers) {
	t.Helper()
	client := kafkaClient(t, s)
	admin := kadm.NewClient(client)
	_, err := admin.CreateTopic(t.Context(), 3, 1, nil, "explicit")
	check(t, err)
	for _, topic := range []string{"explicit", "automatic"} {
		check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("in " + topic)}).FirstErr())
	}
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: "automatic", At: 1, LeaderEpoch: -1, Metadata: "cut"})
	check(t, admin.CommitAllOffsets(t.Context(), "group", offsets))
	check(t, put(t, s, landedKey, "{}\n"))
}

func checkFilled(t *testing.T, s *dev.Servers) {
	t.Helper()
	for _, topic := range []string{"explicit", "automatic"} {
		records, err := servers.ReadTopic(t.Context(), s.KafkaAddr, topic)
		check(t, err)
		if len(records) != 1 || string(records[0].Value) != "in "+topic {
			t.Errorf("topic %s holds %v, want its one record", topic, records)
		}
	}
	offsets, err := kadm.NewClient(kafkaClient(t, s)).FetchOffsets(t.Context(), "group")
	check(t, err)
	if got, _ := offsets.Lookup("automatic", 0); got.At != 1 || got.Metadata != "cut" {
		t.Errorf("the group's offset is %+v, want 1 with its metadata", got)
	}
	if got := objects(t, s); len(got) != 1 || string(got[landedKey]) != "{}\n" {
		t.Errorf("the bucket holds %q", got)
	}
}

func TestStartNamesTheRemedy(t *testing.T) {
	usedDir := t.TempDir()
	_, port, err := net.SplitHostPort(start(t, usedDir).KafkaAddr)
	check(t, err)
	usedPort, err := strconv.Atoi(port)
	check(t, err)

	dir := t.TempDir()
	for want, opts := range map[string]dev.Options{
		"give one with --dir":            {},
		"stop the other":                 {Dir: usedDir},
		"another port with --kafka-port": {Dir: dir, KafkaPort: usedPort},
		"another port with --s3-port":    {Dir: dir, S3Port: usedPort},
		`bucket "No_Good"`:               {Dir: dir, Buckets: []string{"No_Good"}},
	} {
		if _, err := dev.Start(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start(%+v) = %v, want an error with %q", opts, err, want)
		}
	}
	start(t, dir) // The failures have released the folder.
}
