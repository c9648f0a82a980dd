//go:build servers

package pipeline_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// captured returns the rows in a server's topics by the name that an object starting with each would have:
// TOPIC+PARTITION+OFFSET.
func (p *pipeline) captured(t *testing.T, s *shop.Shop) map[string]shop.Landed {
	t.Helper()
	rows := map[string]shop.Landed{}
	for _, topic := range topicsOf(s) {
		for _, record := range p.kafka.ReadTopic(t, topic) {
			var envelope struct{ Payload json.RawMessage }
			check(t, json.Unmarshal(record.Value, &envelope))
			if envelope.Payload == nil {
				envelope.Payload = record.Value
			}
			row, err := shop.ParseLine(envelope.Payload)
			check(t, err)
			rows[fmt.Sprintf("%s+%d+%010d", topic, record.Partition, record.Offset)] = row
		}
	}
	return rows
}

// capturedCounts returns how often each change of a server is in Kafka.
func (p *pipeline) capturedCounts(t *testing.T, s *shop.Shop) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, row := range p.captured(t, s) {
		counts[row.String()]++
	}
	return counts
}

// awaitCaptured waits until Kafka holds every change.
func (p *pipeline) awaitCaptured(t *testing.T, w *testenv.Worker) {
	t.Helper()
	for _, s := range p.shops {
		p.eventually(t, w, func() error { return s.Verify(slices.Collect(maps.Values(p.captured(t, s)))) })
	}
}

func (p *pipeline) landed(t *testing.T) []shop.Landed {
	t.Helper()
	landed, err := shop.ReadObjects(p.store.Objects(t, sinkName))
	check(t, err)
	return landed
}

// awaitLanded waits until the bucket agrees with MySQL and holds each Kafka record once, in the right object.
func (p *pipeline) awaitLanded(t *testing.T, w *testenv.Worker) []shop.Landed {
	t.Helper()
	var landed []shop.Landed
	p.eventually(t, w, func() error {
		landed = p.landed(t)
		inKafka := map[string]shop.Landed{}
		for _, s := range p.shops {
			if err := s.Verify(landed); err != nil {
				return err
			}
			maps.Copy(inKafka, p.captured(t, s))
		}
		return eachRecordLandedOnce(landed, inKafka)
	})
	for _, row := range landed {
		check(t, inItsDirectory(row))
	}
	return landed
}

// objectKey matches the scenarios' keys. Its groups are the directory, TOPIC+PARTITION and +OFFSET.
var objectKey = regexp.MustCompile(`^(.*)/([^/]+\+\d+)(\+\d{10})\.json(?:\.gz)?$`)

// eachRecordLandedOnce counts equal rows, because a source that was killed may have sent one several times.
func eachRecordLandedOnce(landed []shop.Landed, inKafka map[string]shop.Landed) error {
	got, want := map[string]int{}, map[string]int{}
	for _, row := range landed {
		parts := objectKey.FindStringSubmatch(row.Object)
		if parts == nil {
			return fmt.Errorf("%s is not named TOPIC+PARTITION+OFFSET", row.Object)
		}
		if first := inKafka[parts[2]+parts[3]]; row.Line == 0 && first.String() != row.String() {
			return fmt.Errorf("%s starts with\n%s\nbut that offset holds\n%s", row.Object, row, first)
		}
		got[parts[2]+" "+row.String()]++
	}
	for name, row := range inKafka {
		want[name[:len(name)-len("+0000000000")]+" "+row.String()]++
	}
	if err := shop.Diff(got, want); err != nil {
		return fmt.Errorf("the bucket does not hold each Kafka record once: %w", err)
	}
	return nil
}

func inItsDirectory(row shop.Landed) error {
	table := "orders"
	if row.Key.Table == "users" {
		table = "users"
	}
	shanghai := time.FixedZone("", 8*60*60)
	want := "ods/shop_" + table + row.Time.In(shanghai).Format("/dt=2006-01-02/hour=15")
	if objectKey.FindStringSubmatch(row.Object)[1] != want {
		return fmt.Errorf("%s is in %s, want it under %s", row, row.Object, want)
	}
	return nil
}
