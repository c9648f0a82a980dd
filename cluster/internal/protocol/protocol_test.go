package protocol

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func drawWork(t *rapid.T) []state.WorkID {
	ids := rapid.SliceOf(rapid.Custom(func(t *rapid.T) state.WorkID {
		return state.WorkID{Connector: rapid.StringN(0, 2, -1).Draw(t, "name"), Task: rapid.IntRange(-1, 9999).Draw(t, "task")}
	})).Draw(t, "work")
	return slices.SortedFunc(slices.Values(ids), state.WorkID.Compare)
}

func TestMessagesSurviveTheWireAndTruncatedOnesAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := Assignment{
			Version: Version(rapid.IntRange(0, 2).Draw(t, "Version")), Stale: rapid.Bool().Draw(t, "Stale"), LeaderID: rapid.String().Draw(t, "id"),
			LeaderURL: rapid.String().Draw(t, "URL"), ConfigOffset: rapid.Int64Min(-1).Draw(t, "offset"), Assigned: drawWork(t),
		}
		m := Metadata{URL: a.LeaderURL, ConfigOffset: a.ConfigOffset}
		if a.Version != Eager {
			a.Revoked, a.Delay = drawWork(t), time.Duration(rapid.Int32Min(0).Draw(t, "Delay"))*time.Millisecond
			if rapid.Bool().Draw(t, "has joined before") {
				m.Previous = &a
			}
		}
		sentAssignment, sentMetadata := a.Encode(), m.Encode(a.Version)
		if got, err := DecodeAssignment(sentAssignment); err != nil || !reflect.DeepEqual(got, a) {
			t.Fatalf("got %+v, %v; want %+v", got, err, a)
		}
		if got, err := DecodeMetadata(sentMetadata); err != nil || !reflect.DeepEqual(got, m) {
			t.Fatalf("got %+v, %v; want %+v", got, err, m)
		}
		if _, err := DecodeAssignment(sentAssignment[:rapid.IntRange(0, len(sentAssignment)-1).Draw(t, "length")]); err == nil {
			t.Fatal("a truncated assignment is accepted")
		}
		if _, err := DecodeMetadata(sentMetadata[:rapid.IntRange(0, len(sentMetadata)-1).Draw(t, "length")]); err == nil {
			t.Fatal("truncated metadata is accepted")
		}
	})
}
