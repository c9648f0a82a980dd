package merge

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRememberedDeletesAreBounded(t *testing.T) {
	for _, perMinute := range []int{1, 300, 20000} {
		s, now := must(parseState(nil)), time.Now()
		shard := &shardState{Shard: shardOf("east")}
		s.Shards = append(s.Shards, shard)
		for minute := range 3 * 24 * 60 {
			now = now.Add(time.Minute)
			next := deletesFile{Count: perMinute, First: now, Last: now, Greatest: map[string]string{"east": orderText(minute)}}
			shard.noteDelete(orderText(minute), now)
			kept := len(s.Deletes) - s.filesToAbsorb(perMinute, now)
			for _, f := range slices.Backward(s.Deletes[kept:]) {
				next.Count, next.First = next.Count+f.Count, f.First
			}
			s.Deletes, s.Complete = append(s.Deletes[:kept], next), now
			s.forget(now)
			count := 0
			for _, f := range s.Deletes {
				count += f.Count
			}
			least := min(maxRemembered, perMinute*min(minute+1, 24*60))
			if len(s.Deletes) > 40 || count < least || count > maxRemembered+maxDeletesInFile || now.Sub(s.Deletes[0].First) > 31*time.Hour {
				t.Fatalf("at %d a minute, minute %d has %d deletes in %d files since %v", perMinute, minute, count, len(s.Deletes), now.Sub(s.Deletes[0].First))
			}
			if forgotten := minute - count/perMinute; forgotten >= 0 && shard.Horizon != orderText(forgotten) {
				t.Fatalf("minute %d has the horizon %s, want that of minute %d", minute, shard.Horizon, forgotten)
			}
		}
	}
}

func TestAnUnreadableStateIsRefused(t *testing.T) {
	for text, want := range map[string]string{`{"version":2,"rows":"x"}`: "upgrade this worker", `{"version":`: "has been edited"} {
		_, err := parseState(map[string]string{stateProperty: text})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
