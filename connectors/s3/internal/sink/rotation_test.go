package sink

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

func atMinute(minute int) string { return fmt.Sprintf(`{"ts":%d}`, minute*60_000) }

func TestFlushSizeCountsAcrossDirectories(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{"flush.size": "3"}), func(f *fixture) {
		f.put(atMinute(1), atMinute(61), atMinute(2), atMinute(3))
		time.Sleep(48 * time.Hour)
		f.tick()
		f.flush()
		f.check(f.revoke(false))
		f.want(3, "1970-01-01-00/t+0+0000000000.json", "1970-01-01-01/t+0+0000000001.json")
		if got := f.store.objects["topics/t/1970-01-01-00/t+0+0000000000.json"]; got != "{\"ts\":60000}\n{\"ts\":120000}\n" {
			f.Errorf("got %q", got)
		}
		if objects, records := f.worker.Metric("millrace_s3_objects_total"), f.worker.Metric("millrace_s3_records_total"); objects != 2 || records != 3 {
			f.Errorf("counted %v objects and %v records", objects, records)
		}
	})
}

func TestIntervalGoesByRecordTimeAndEndsWhenIdle(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{"rotate.interval.ms": "600000"}), func(f *fixture) {
		f.put(atMinute(45), atMinute(54), atMinute(55), atMinute(60))
		time.Sleep(9 * time.Minute)
		f.put(atMinute(61))
		time.Sleep(9 * time.Minute)
		f.tick()
		f.want(3, "1970-01-01-00/t+0+0000000000.json", "1970-01-01-00/t+0+0000000002.json")
		time.Sleep(time.Minute)
		f.tick()
		f.want(5, "1970-01-01-00/t+0+0000000000.json", "1970-01-01-00/t+0+0000000002.json", "1970-01-01-01/t+0+0000000003.json")
	})
}

func TestDirectoryChangeNeedNotRotate(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{
		"rotate.interval.ms": "600000", "rotate.file.on.partition.change": "false", "partitioner.max.open.files": "2",
	}), func(f *fixture) {
		f.put(atMinute(121), atMinute(119), atMinute(122))
		f.want(connect.NoOffset)
		f.put(atMinute(0))
		f.want(3, "1970-01-01-01/t+0+0000000001.json", "1970-01-01-02/t+0+0000000000.json")
	})
}

func TestScheduleFlushesAnIdlePartition(t *testing.T) {
	run(t, connect.Props{"rotate.schedule.interval.ms": "60000", "timezone": "UTC"}, func(f *fixture) {
		time.Sleep(50 * time.Second)
		f.put("1")
		time.Sleep(9 * time.Second)
		f.tick()
		f.want(connect.NoOffset)
		for range 2 {
			time.Sleep(time.Second)
			f.tick()
			f.want(1, "partition=0/t+0+0000000000.json")
			time.Sleep(time.Hour)
		}
	})
}

func TestScheduleCountsFromLocalMidnight(t *testing.T) {
	for _, c := range []struct{ zone, now, want string }{
		{"Asia/Shanghai", "2024-05-01T06:59:59+08:00", "2024-05-01T07:00:00+08:00"},
		{"Asia/Shanghai", "2024-05-01T07:00:00+08:00", "2024-05-01T14:00:00+08:00"},
		{"Asia/Shanghai", "2024-05-01T21:00:00+08:00", "2024-05-02T00:00:00+08:00"},
		{"Europe/Berlin", "2024-10-27T23:30:00+01:00", "2024-10-28T00:00:00+01:00"}, // a day of 25 hours
		{"Europe/Berlin", "2024-03-31T23:30:00+02:00", "2024-04-01T00:00:00+02:00"}, // and one of 23
	} {
		config := parse(t, connect.Props{"rotate.schedule.interval.ms": "25200000", "timezone": c.zone})
		now, _ := time.Parse(time.RFC3339, c.now)
		if got := time.UnixMilli(config.rotation.nextScheduled(now.UnixMilli())); got.In(now.Location()).Format(time.RFC3339) != c.want {
			t.Errorf("after %s got %v, want %s", c.now, got, c.want)
		}
	}
}

func TestWallclockFilesRecordsInTheHourTheyArrive(t *testing.T) {
	run(t, hourly("Wallclock"), func(f *fixture) {
		time.Sleep(time.Hour - time.Millisecond)
		f.put("1", "2")
		time.Sleep(time.Millisecond)
		f.put("3")
		f.want(2, "2000-01-01-00/t+0+0000000000.json")
		time.Sleep(time.Hour)
		f.put("4")
		f.want(3, "2000-01-01-00/t+0+0000000000.json", "2000-01-01-01/t+0+0000000002.json")
	})
}

func TestSchemaChangeRotatesAndNullStaysNull(t *testing.T) {
	newSchema := func(field string) *connect.Schema {
		return &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{
			{Name: field, Schema: &connect.Schema{Type: connect.TypeInt32, Optional: true, Default: connect.Int32(7)}},
		}}
	}
	run(t, nil, func(f *fixture) {
		batch := f.batch("", "", "", "{}")
		for i, schema := range []*connect.Schema{newSchema("a"), newSchema("a"), newSchema("b")} {
			batch.Records[i].ValueSchema, batch.Records[i].Value = schema, batch.Struct(schema).Value()
		}
		f.check(f.task.Put(f.Context(), batch))
		f.want(3, "partition=0/t+0+0000000000.json", "partition=0/t+0+0000000002.json")
		if got := f.store.objects["topics/t/partition=0/t+0+0000000000.json"]; got != "{\"a\":null}\n{\"a\":null}\n" {
			f.Errorf("got %q", got)
		}
	})
}
