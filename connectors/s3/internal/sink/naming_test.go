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
)

// wantLines checks what all objects hold between them.
func (r *rig) wantLines(want ...string) {
	r.Helper()
	got := strings.Fields(strings.Join(slices.Collect(maps.Values(r.store.objects)), ""))
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Fatalf("got %q, want the lines %q", r.store.objects, want)
	}
}

// openLog starts a task a second later on a partition that has no commit.
func (r *rig) openLog(props connect.Props, logID string, reused bool) error {
	time.Sleep(time.Second)
	r.worker.Reset(r.tp, connect.NoOffset)
	claim := r.worker.Claim(r.tp)
	claim.LogID, claim.Reused = logID, reused
	return r.restart(props, claim)
}

func TestNoObjectIsLostWhenOffsetsNameOtherRecords(t *testing.T) {
	type life struct {
		Records, FlushSize, PartSize int
		Replace, Known               bool
	}
	rapid.Check(t, func(rt *rapid.T) {
		lives := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) life {
			return life{
				rapid.IntRange(1, 4).Draw(t, "cuts"), rapid.IntRange(1, 4).Draw(t, "flush"), rapid.SampledFrom([]int{5, 1 << 20}).Draw(t, "part"),
				rapid.Bool().Draw(t, "replace"), rapid.Bool().Draw(t, "known"),
			}
		}), 2, 4).Draw(rt, "lives")
		writeOnly := rapid.Bool().Draw(rt, "write only")
		run(t, nil, func(r *rig) {
			var sent []string
			r.store.writeOnly = writeOnly
			for i, l := range lives {
				r.check(r.openLog(connect.Props{"flush.size": fmt.Sprint(l.FlushSize), replace.Setting: fmt.Sprint(l.Replace)}, fmt.Sprint("id", i), l.Known && i > 0))
				r.task.config.partSize = int64(l.PartSize)
				for range l.Records * l.FlushSize {
					sent = append(sent, fmt.Sprint(1000+len(sent)))
					r.put(sent[len(sent)-1])
				}
				r.wantLines(sent...)
			}
		})
	})
}

func TestObjectsOfOtherSinksStay(t *testing.T) {
	for sink, note := range map[string]string{"Java": "", "an earlier release": "start=0,end=2,objects=1"} {
		t.Run(sink, func(t *testing.T) {
			run(t, nil, func(r *rig) {
				key := "topics/t/" + named(0)[0]
				r.store.objects[key], r.store.notes[key] = "7\n8\n", note
				r.wantError(r.openLog(replacing("2"), "id", false), key, "PATCH /connectors/warehouse/offsets")
				r.check(r.openLog(replacing("2"), "id.1", true))
				r.put("1", "2")
				r.wantLines("1", "2", "7", "8")
				r.want(2, named(0)[0], "partition=0/t+0+0000000000.r946684802000.json")
			})
		})
	}
}

func TestTheSameRecordsAgainAddNoObject(t *testing.T) {
	for _, partSize := range []int64{3, 1 << 20} {
		run(t, nil, func(r *rig) {
			for range 2 {
				r.check(r.openLog(connect.Props{"flush.size": "3"}, "id", false))
				r.task.config.partSize = partSize
				r.put("1", "2", "3")
				r.want(3, named(0)...)
			}
		})
	}
}

func TestAPendingCutWhoseRecordsKafkaHasLostIsNotMadeAgain(t *testing.T) {
	props := connect.Props{"flush.size": "3"}
	run(t, props, func(r *rig) {
		r.store.before = func(context.Context, string) error { return connect.Retriable(errors.New("no reply")) }
		_ = r.task.Put(r.Context(), r.batch("1", "2", "3"))
		r.check(nil)
		key := "topics/t/" + named(0)[0]
		r.store.before, r.store.objects[key] = nil, "1\n2\n3\n"
		r.store.notes[key] = replace.Note{End: 3, Objects: 1, Clock: time.Now().UnixMilli()}.String()
		time.Sleep(time.Second)
		claim := r.worker.Claim(r.tp)
		claim.End, claim.Unseen = 3, 3
		r.check(r.restart(props, claim))
		r.put("4", "5", "6")
		r.wantLines("1", "2", "3", "4", "5", "6")
	})
}

func TestReplacingWorksWithASlashInTheFileDelimiter(t *testing.T) {
	slash := connect.Props{"file.delim": "/"}
	run(t, slash.With(connect.Props{"flush.size": "2"}), func(r *rig) {
		r.put("0", "1", "2", "3")
		r.worker.Reset(r.tp, 0)
		r.check(r.reopen(slash.With(replacing("4")), 0))
		r.put("0", "1", "2", "3")
		r.want(4, "partition=0/t/0/0000000000.json")
	})
}
