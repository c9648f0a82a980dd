package offsets

import (
	"crypto/rand"
	"math"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// markerPrefix starts the metadata of the sink's commits to its consumer group. The run and the log follow, with a space between them.
const markerPrefix = "millrace-iceberg-1 "

type marker struct{ run, log string }

func parseMarker(commit connect.Commit) (m marker) {
	if text, ok := strings.CutPrefix(commit.Metadata, markerPrefix); ok {
		m.run, m.log, _ = strings.Cut(text, " ")
	}
	return m
}

// counts takes every entry if the run is not known, as after Kafka has dropped the offsets of an idle group.
func (m marker) counts(e Entry) bool { return m.run == "" || m.run == e.Run }

// IsForeign reports whether an operator or another program has set or deleted the group's offset since the sink's last commit.
func IsForeign(commit connect.Commit) bool {
	if commit.Offset == connect.NoOffset {
		return commit.Metadata == connect.DeletedByOperator
	}
	return !strings.HasPrefix(commit.Metadata, markerPrefix)
}

// Partition is a partition that a task has open.
type Partition struct {
	Claim  connect.Claim
	seeker connect.Seeker
	marker marker
	// truncatedAt is where the log that the marker names has ended, or past any offset if that log goes on.
	truncatedAt int64
}

// Open takes a claim. Before the task writes any of the partition's records to a table, Kafka
// must have stored [Partition.Commit] of the claim's start, or a crash would start yet another run.
func Open(claim connect.Claim, seeker connect.Seeker) Partition {
	p := Partition{Claim: claim, seeker: seeker, marker: parseMarker(claim.Committed), truncatedAt: math.MaxInt64}
	switch {
	case IsForeign(claim.Committed):
		p.marker.run = rand.Text()[:12]
	case p.marker.log != "" && p.marker.log != p.checkpoint(claim.Start).Log:
		p.truncatedAt = claim.End - claim.Unseen
	}
	return p
}

func (p Partition) checkpoint(offset int64) connect.Checkpoint {
	return p.seeker.Checkpoint(p.Claim.TopicPartition, offset)
}

// Commit returns what to commit to the consumer group, once every table has its rows before an offset.
func (p Partition) Commit(offset int64) connect.Commit {
	return connect.Commit{Offset: offset, Metadata: markerPrefix + p.marker.run + " " + p.checkpoint(offset).Log}
}

// Entry returns what to store in a table along with its rows before an offset.
func (p Partition) Entry(offset int64) Entry {
	return Entry{Offset: offset, Log: p.checkpoint(offset).Log, LogID: p.Claim.LogID, Run: p.marker.run}
}

// Landed returns the offset before which a table has its rows of the partition, or 0. It is for a partition that
// feeds several tables, and so starts at the group's commit, which some of them may have passed.
func (p Partition) Landed(stored Stored) int64 {
	entry, exists := stored[p.Claim.TopicPartition]
	switch {
	case !exists || !p.marker.counts(entry) || entry.LogID != p.Claim.LogID:
		return 0
	case entry.Log == p.marker.log: // after an unclean leader election, later offsets name other records
		return min(entry.Offset, p.truncatedAt)
	}
	return entry.Offset
}
