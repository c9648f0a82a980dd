package segment

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	commitPrefix  = `{"millrace.cut":`
	commitVersion = 1
)

// Range is the offsets from From up to Until. The zero Range is the only empty one.
type Range struct {
	From  int64 `json:"from"`
	Until int64 `json:"until"`
}

// after returns what is left of r from an offset on.
func (r Range) after(offset int64) Range {
	if offset >= r.Until {
		return Range{}
	}
	return Range{max(r.From, offset), r.Until}
}

// commitMetadata goes with each of the sink's commits. It holds either a pending segment or, in At, a copy of
// the committed offset. Either shows whether another program has since moved the offset and kept the metadata.
type commitMetadata struct {
	Version int `json:"millrace.cut"`
	*Segment
	At    *int64 `json:"at,omitempty"`
	Stale Range  `json:"stale,omitzero"`
}

// IdleCommit is the commit of a partition that has no pending segment.
func IdleCommit(offset int64, stale Range) connect.Commit {
	return commitMetadata{Version: commitVersion, At: &offset, Stale: stale}.commit()
}

func pendingCommit(s Segment, stale Range) connect.Commit {
	return commitMetadata{Version: commitVersion, Segment: &s, Stale: stale}.commit()
}

func (m commitMetadata) commit() connect.Commit {
	text, _ := json.Marshal(m) // numbers and a string cannot fail
	return connect.Commit{Offset: m.offset(), Metadata: string(text)}
}

func (m commitMetadata) valid() bool {
	if m.Version != commitVersion {
		return false
	}
	if m.Segment == nil {
		return m.At != nil
	}
	return m.At == nil && m.plausible()
}

func (m commitMetadata) offset() int64 {
	if m.Segment != nil {
		return m.Start
	}
	return *m.At
}

// parseCommitMetadata returns nil for text that is empty or another program's.
func parseCommitMetadata(text string) (*commitMetadata, error) {
	if !strings.HasPrefix(text, commitPrefix) {
		return nil, nil
	}
	var m commitMetadata
	err := json.Unmarshal([]byte(text), &m)
	switch {
	case m.Version > commitVersion:
		return nil, fmt.Errorf("the commit's metadata has format %d, from a newer release of Millrace; run that release", m.Version)
	case err != nil || !m.valid():
		return nil, fmt.Errorf("the commit's metadata is damaged: %q", text)
	}
	return &m, nil
}

// IsPending reports whether a commit describes a segment of which some objects may be published already.
func IsPending(commit connect.Commit) bool {
	m, _ := parseCommitMetadata(commit.Metadata) // Damaged metadata describes no segment.
	return m != nil && m.Segment != nil && m.offset() == commit.Offset
}
