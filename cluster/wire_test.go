package cluster

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func drawWork(t *rapid.T) []state.WorkID {
	ids := rapid.SliceOf(rapid.Custom(func(t *rapid.T) state.WorkID {
		return state.WorkID{Connector: rapid.StringN(0, 2, -1).Draw(t, "name"), Task: rapid.IntRange(-1, 9999).Draw(t, "task")}
	})).Draw(t, "work")
	return slices.SortedFunc(slices.Values(ids), state.WorkID.Compare)
}

func TestMessagesSurviveTheWireAndCutOnesAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := assignment{
			version: version(rapid.IntRange(0, 2).Draw(t, "version")), stale: rapid.Bool().Draw(t, "stale"), leaderID: rapid.String().Draw(t, "id"),
			leaderURL: rapid.String().Draw(t, "url"), configOffset: rapid.Int64Min(-1).Draw(t, "offset"), assigned: drawWork(t),
		}
		m := metadata{url: a.leaderURL, configOffset: a.configOffset}
		if a.version != eager {
			a.revoked, a.delay = drawWork(t), time.Duration(rapid.Int32Min(0).Draw(t, "delay"))*time.Millisecond
			if rapid.Bool().Draw(t, "has joined before") {
				m.held = &a
			}
		}
		sentAssignment, sentMetadata := a.encode(), m.encode(a.version)
		if got, err := decodeAssignment(sentAssignment); err != nil || !reflect.DeepEqual(got, a) {
			t.Fatalf("got %+v, %v; want %+v", got, err, a)
		}
		if got, err := decodeMetadata(sentMetadata); err != nil || !reflect.DeepEqual(got, m) {
			t.Fatalf("got %+v, %v; want %+v", got, err, m)
		}
		if _, err := decodeAssignment(sentAssignment[:rapid.IntRange(0, len(sentAssignment)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a cut assignment is accepted")
		}
		if _, err := decodeMetadata(sentMetadata[:rapid.IntRange(0, len(sentMetadata)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("cut metadata is accepted")
		}
	})
}

func TestOnlyTheSameAddressOnTheSameHostIsAnEarlierLife(t *testing.T) {
	member := func(host, base string, b badge) kafka.GroupMember {
		return kafka.GroupMember{ClientID: b.clientID(base), ClientHost: host}
	}
	own := badge{workerID: "[::1]:8083", gossipPort: "7946", gossipName: "NOW"}
	self := member("/10.0.0.1", "team@example", own)
	if badgeOf(self) != own {
		t.Errorf("the badge reads %+v", badgeOf(self))
	}
	for _, c := range []struct {
		other kafka.GroupMember
		want  bool
	}{
		{member("/10.0.0.1", "millrace", badge{workerID: own.workerID}), true},
		{member("/10.0.0.2", "millrace", badge{workerID: own.workerID}), false},
		{member("/10.0.0.1", "millrace", badge{workerID: "[::1]:8084"}), false},
		{kafka.GroupMember{ClientID: "connect-[::1]:8083", ClientHost: "/10.0.0.1"}, false},
	} {
		if isEarlierLife(self, c.other) != c.want {
			t.Errorf("%+v: want %v", c.other, c.want)
		}
	}
}
