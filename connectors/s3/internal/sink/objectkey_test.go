package sink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// wantLines checks what all objects hold between them.
func (f *fixture) wantLines(want ...string) {
	f.Helper()
	got := strings.Fields(strings.Join(slices.Collect(maps.Values(f.store.objects)), ""))
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Fatalf("got %q, want the lines %q", f.store.objects, want)
	}
}

// openLog starts a task a second later on a partition that has no commit.
func (f *fixture) openLog(props connect.Props, logID string, reused bool) error {
	time.Sleep(time.Second)
	f.worker.Reset(f.tp, connect.NoOffset)
	claim := f.worker.Claim(f.tp)
	claim.LogID, claim.Reused = logID, reused
	return f.restart(props, claim)
}

func TestNoObjectIsLostWhenOffsetsNameOtherRecords(t *testing.T) {
	type incarnation struct {
		Records, FlushSize, PartSize int
		Replace, Known               bool
	}
	rapid.Check(t, func(rt *rapid.T) {
		incarnations := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) incarnation {
			return incarnation{
				rapid.IntRange(1, 4).Draw(t, "segments"), rapid.IntRange(1, 4).Draw(t, "flush"), rapid.SampledFrom([]int{5, 1 << 20}).Draw(t, "part"),
				rapid.Bool().Draw(t, "replace"), rapid.Bool().Draw(t, "known"),
			}
		}), 2, 4).Draw(rt, "incarnations")
		writeOnly := rapid.Bool().Draw(rt, "write only")
		run(t, nil, func(f *fixture) {
			var sent []string
			f.store.writeOnly = writeOnly
			for i, l := range incarnations {
				f.check(f.openLog(connect.Props{"flush.size": fmt.Sprint(l.FlushSize), replace.Setting: fmt.Sprint(l.Replace)}, fmt.Sprint("id", i), l.Known && i > 0))
				f.task.config.partSize = int64(l.PartSize)
				for range l.Records * l.FlushSize {
					sent = append(sent, fmt.Sprint(1000+len(sent)))
					f.put(sent[len(sent)-1])
				}
				f.wantLines(sent...)
			}
		})
	})
}

func TestObjectsOfOtherSinksStay(t *testing.T) {
	for sink, metadata := range map[string]string{"Java": "", "an earlier release": "start=0,end=2,objects=1"} {
		t.Run(sink, func(t *testing.T) {
			run(t, nil, func(f *fixture) {
				key := "topics/t/" + named(0)[0]
				f.store.objects[key], f.store.metadataByKey[key] = "7\n8\n", metadata
				f.wantError(f.openLog(replacing("2"), "id", false), key, "millrace rewind warehouse --to ")
				f.check(f.openLog(replacing("2"), "id.1", true))
				f.put("1", "2")
				f.wantLines("1", "2", "7", "8")
				f.want(2, named(0)[0], "partition=0/t+0+0000000000.r946684802000.json")
			})
		})
	}
}

func TestTheSameRecordsAgainAddNoObject(t *testing.T) {
	for _, partSize := range []int64{3, 1 << 20} {
		run(t, nil, func(f *fixture) {
			for range 2 {
				f.check(f.openLog(connect.Props{"flush.size": "3"}, "id", false))
				f.task.config.partSize = partSize
				f.put("1", "2", "3")
				f.want(3, named(0)...)
			}
		})
	}
}

func TestAPendingSegmentWhoseRecordsKafkaHasLostIsNotMadeAgain(t *testing.T) {
	props := connect.Props{"flush.size": "3"}
	run(t, props, func(f *fixture) {
		f.store.before = func(context.Context, string) error { return connect.Retriable(errors.New("no reply")) }
		_ = f.task.Put(f.Context(), f.batch("1", "2", "3"))
		f.check(nil)
		key := "topics/t/" + named(0)[0]
		f.store.before, f.store.objects[key] = nil, "1\n2\n3\n"
		f.store.metadataByKey[key] = segment.ObjectMetadata{End: 3, Objects: 1, Clock: time.Now().UnixMilli()}.String()
		time.Sleep(time.Second)
		claim := f.worker.Claim(f.tp)
		claim.End, claim.Unseen = 3, 3
		f.check(f.restart(props, claim))
		f.put("4", "5", "6")
		f.wantLines("1", "2", "3", "4", "5", "6")
	})
}

func TestReplacingWorksWithASlashInTheFileDelimiter(t *testing.T) {
	slash := connect.Props{"file.delim": "/"}
	run(t, slash.With(connect.Props{"flush.size": "2"}), func(f *fixture) {
		f.put("0", "1", "2", "3")
		f.worker.Reset(f.tp, 0)
		f.check(f.reopen(slash.With(replacing("4")), 0))
		f.put("0", "1", "2", "3")
		f.want(4, "partition=0/t/0/0000000000.json")
	})
}
