//go:build servers && long

package sink

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// Each of 2,000 partitions holds 1,000 rows of half a kilobyte in two interleaved hours, four times the default budget
// in all. None reaches flush.size until the last row, so 4,000 objects are open at once.
func TestTwoThousandPartitionsStayWithinTheBudget(t *testing.T) {
	const rows, budget, mebibyte = 1000, 256 << 20, 1 << 20
	kafka := testenv.StartKafka(t, nil)
	var topics []string
	for i := range 20 {
		topics = append(topics, "wide-"+strconv.Itoa(i))
	}
	s := env{kafka, testenv.StartMinIO(t)}
	f := newRowProducer(t, kafka, 100, topics...)
	for range (rows - 1) / 37 {
		check(t, f.produce(t, 37, 450))
	}
	// Unless it is given a limit, Go lets the heap grow to twice what is in use.
	w := testenv.StartWorker(t, kafka.WorkerProps(), "GOMEMLIMIT=384MiB")
	name := s.create(t, w, f, map[string]string{
		"flush.size": strconv.Itoa(rows), "rotate.schedule.interval.ms": "-1", "tasks.max": "2",
		"consumer.override.session.timeout.ms": "45000",
	})
	var buffered, spilled, resident float64
	watchUntil := func(series string, want int) {
		testenv.Within(t, 5*testenv.Timeout, func() error {
			buffered = max(buffered, w.Metric(t, "millrace_worker_buffered_bytes"))
			spilled = max(spilled, w.Metric(t, "millrace_s3_spilled_bytes"))
			resident = max(resident, w.Metric(t, "process_resident_memory_bytes"))
			if got := w.Metric(t, series); got < float64(want) {
				return fmt.Errorf("%s is %v of %d", series, got, want)
			}
			return nil
		})
	}
	watchUntil("kafka_connect_sink_task_sink_record_read_total", (rows-1)*len(f.partitions))
	check(t, f.produce(t, 1, 450))
	watchUntil("millrace_s3_records_total", rows*len(f.partitions))
	f.awaitCommits(t, kafka, w, name)

	objects, bytes := w.Metric(t, "millrace_s3_objects_total"), w.Metric(t, "millrace_s3_bytes_total")
	t.Logf("%.0f MiB in %.0f objects; at most %.0f MiB buffered, %.0f MiB on disk and %.0f MiB resident",
		bytes/mebibyte, objects, buffered/mebibyte, spilled/mebibyte, resident/mebibyte)
	// Each task may pass the budget by the one batch that it is adding.
	if buffered > budget+2*mebibyte || buffered < budget/2 || resident > 2*budget || int(objects) != 2*len(f.partitions) {
		t.Error("want the budget used but kept, a process of less than twice its size, and one object for each partition and hour")
	}
	s.countOffsetsOneByOne(t, name).wantEachOnce(t, f)
}

// countOffsetsOneByOne holds one object at a time.
func (s env) countOffsetsOneByOne(t *testing.T, bucket string) offsetCounts {
	c := offsetCounts{}
	for _, key := range s.store.Keys(t, bucket) {
		content, err := servers.ReadObject(t.Context(), s.store.Client, bucket, key)
		check(t, err)
		c.add(t, key, content)
	}
	return c
}
