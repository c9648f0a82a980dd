package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// change is a row of a test. Without a position, it is a plain row, which may equal an earlier one.
type change struct{ key, value, pos, run int }

func (c change) message() *message {
	value := fmt.Sprintf(`{"v":%d}`, c.value)
	if c.pos > 0 {
		value = fmt.Sprintf(`{"v":%d,"source":{"pos":%d}}`, c.value, c.pos)
	}
	return &message{
		topic: "t", key: contentOf(fmt.Append(nil, c.key)), value: contentOf([]byte(value)),
		headers: []kafka.Header{{Key: runHeader, Value: fmt.Append(nil, c.run)}},
	}
}

var runID = paths{"header." + runHeader: true}

// compareChanges puts both sides on a board in a random order. Java's first records, up to optional, were there before the start.
func compareChanges(t *rapid.T, ours, java []change, optional int) *tally {
	b := newBoard(currentRelease, nil)
	b.volatile["t"] = runID
	h := horizon{passed: kafka.Offsets{}, overtaken: math.MaxInt64, due: math.MaxInt64}
	var partitions [2][]*entry
	for i, c := range java {
		tp := connect.TopicPartition{Topic: "t", Partition: int32(c.key % 2)}
		partitions[tp.Partition] = append(partitions[tp.Partition], &entry{partition: tp, offset: int64(i), optional: i < optional, keyed: true, body: c.message()})
		h.passed[tp] = math.MaxInt64
	}
	for len(ours)+len(partitions[0])+len(partitions[1]) > 0 {
		switch side := rapid.IntRange(0, 2).Draw(t, "side"); {
		case side < 2 && len(partitions[side]) > 0:
			b.addJava(partitions[side][0], "db", false)
			partitions[side] = partitions[side][1:]
		case len(ours) > 0:
			b.addOurs(&entry{partition: connect.TopicPartition{Topic: "t", Partition: connect.NoPartition}, table: "shop.t", body: ours[0].message()}, nil, nil)
			ours = ours[1:]
		case len(partitions[0]) == 0:
			partitions[0], partitions[1] = partitions[1], nil
		default:
			b.addJava(partitions[0][0], "db", false)
			partitions[0] = partitions[0][1:]
		}
	}
	return b.settle(h)
}

func drawChanges(t *rapid.T, hasPositions bool) []change {
	changes := make([]change, rapid.IntRange(4, 30).Draw(t, "count"))
	for i := range changes {
		changes[i] = change{key: rapid.IntRange(0, 3).Draw(t, "key"), value: rapid.IntRange(0, 2).Draw(t, "value")}
		if hasPositions {
			changes[i].pos = i + 1
		}
	}
	return changes
}

func TestEqualStreamsMatchWhereverTheyStartAndRestart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawChanges(t, rapid.Bool().Draw(t, "positions"))
		committed := rapid.IntRange(0, len(all)-1).Draw(t, "committed")
		optional := rapid.IntRange(committed, len(all)).Draw(t, "optional")
		// Java goes back to its last commit, in another run.
		crash := rapid.IntRange(optional, len(all)).Draw(t, "crash")
		java := slices.Clone(all[:crash])
		for _, c := range all[rapid.IntRange(committed, crash).Draw(t, "resumed"):] {
			c.run = 1
			java = append(java, c)
		}
		result := compareChanges(t, all[committed:], java, optional)
		if total := result.total(); total != (tableCounts{same: int64(len(all) - committed)}) {
			t.Fatalf("got %+v: %+v", total, result.unexplained)
		}
	})
}

func TestEachPlantedDifferenceIsCaught(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hasPositions := rapid.Bool().Draw(t, "positions")
		ours := drawChanges(t, hasPositions)
		java, at := slices.Clone(ours), rapid.IntRange(0, len(ours)-1).Draw(t, "at")
		planted := rapid.SampledFrom([]kind{changed, missing, extra, surplus, reordered}).Draw(t, "planted")
		switch planted {
		case changed:
			java[at].value = 9
		case missing:
			java = slices.Delete(java, at, at+1)
		case extra:
			java = slices.Insert(java, at, change{key: 2, value: 9})
		case surplus: // Even an exact copy counts, since Java has not restarted.
			java = slices.Insert(java, at, java[at])
		default:
			first, second := change{key: 1, value: 7}, change{key: 1, value: 8}
			ours, java = append(ours, first, second), append(java, second, first)
		}
		result := compareChanges(t, ours, java, 0)
		isKind := func(f finding) bool { return f.kind == planted && f.table == "shop.t" }
		if !slices.ContainsFunc(result.unexplained, isKind) || hasPositions && result.total().unexplained != 1 {
			t.Fatalf("got %+v", result.unexplained)
		}
	})
}

func TestTheSideThatIsAheadAtTheEndIsNoDifference(t *testing.T) {
	fill := func() *board {
		b := newBoard(currentRelease, nil)
		for pos := 1; pos <= 3; pos++ {
			b.addOurs(&entry{partition: connect.TopicPartition{Topic: "t"}, body: change{pos: pos}.message()}, nil, nil)
		}
		b.addJava(&entry{partition: connect.TopicPartition{Topic: "t"}, offset: 5, body: change{pos: 9}.message()}, "db", false)
		return b
	}
	if result := fill().settle(horizon{due: 2}); len(result.unexplained) > 0 || result.oursAhead != 2 {
		t.Errorf("got %+v", result)
	}
	if result := fill().settle(horizon{due: 2, silent: true}); result.total().unexplained != 2 || result.unexplained[0].kind != unwritten {
		t.Errorf("beside a silent Java, got %+v", result)
	}
}

func TestMemoryIsBoundedWhileJavaLags(t *testing.T) {
	m, body := newMatcher(), &message{value: content{payload: make([]byte, 1<<20)}}
	for i := range uint64(100) {
		m.addOurs(&entry{summary: summary{digest: i}, partition: connect.TopicPartition{Partition: connect.NoPartition}, body: body})
	}
	if m.ours.bodyBytes > maxBodyBytes/2 {
		t.Errorf("%d bytes of messages are kept", m.ours.bodyBytes)
	}
	for i := range uint64(100) {
		m.addJava(&entry{summary: summary{digest: i}})
	}
	if m.tally.total().same != 100 || m.ours.bodyBytes != 0 || len(m.ours.byDigest) != 0 {
		t.Errorf("got %+v, and %d bytes are left", m.tally.total(), m.ours.bodyBytes)
	}
	var keys recent[bool]
	for key := range uint64(2*maxWaiting + 1) {
		keys.put(key, true)
	}
	if _, found := keys.get(maxWaiting + 1); !found || len(keys.newer)+len(keys.older) > 2*maxWaiting {
		t.Errorf("%d keys are kept", len(keys.newer)+len(keys.older))
	}
}

func TestOnlyNeedlessDigitsAreTheSameFloat(t *testing.T) {
	for pair, want := range map[string]bool{
		"2.68850004E11 2.6885E11": true, "1.9999999999999998E23 2.0E23": true,
		"2.68860004E11 2.6885E11": false, "1.00000001E10 1.00000002E10": false, "1.0000000001E10 1.0E10": false, "1.10 1.1": false,
	} {
		java, ours, _ := strings.Cut(pair, " ")
		if (shortestFloat(java) == shortestFloat(ours)) != want {
			t.Errorf("%s: want %t", pair, want)
		}
	}
}
