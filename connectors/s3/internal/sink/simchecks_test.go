package sink

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

func (s *simulation) checkNothingIsLost() {
	for tp, commit := range s.commits {
		for offset, e := range s.logs[tp][:commit.Offset] {
			if e.written && s.keyOfLine[e.line+"\n"] == "" && s.oldKeyOf(e.line) == "" {
				s.violate("%s is committed at %d, but offset %d is in no object", tp, commit.Offset, offset)
			}
		}
	}
}

func (s *simulation) checkPlaces() {
	for tp, log := range s.logs {
		for offset, e := range log {
			key, oldKey := s.keyOfLine[e.line+"\n"], s.oldKeyOf(e.line)
			switch {
			case oldKey != "" && (key != "" || int64(offset) >= s.resets[tp]):
				s.violate("%s is still in the old object %s", e.line, oldKey)
			case oldKey != "":
			case e.written != (key != ""):
				s.violate("%s is in the object %q", e.line, key)
			case !e.written:
			case s.wallclock && !e.arrivals["/"+strings.Split(key, "/")[2]+"/"]:
				s.violate("%s is in %s, but arrived in %v", e.line, key, e.arrivals)
			case !s.wallclock && !strings.Contains(key, e.hour):
				s.violate("%s is in %s", e.line, key)
			}
		}
	}
}

func (s *simulation) caughtUp() bool {
	return !slices.ContainsFunc(s.partitions, func(tp connect.TopicPartition) bool {
		return s.commits[tp] != segment.IdleCommit(simLogLength, segment.Range{})
	})
}

func (s *simulation) oldKeyOf(line string) string {
	for key, o := range s.old {
		if slices.Contains(o.lines, line) {
			return key
		}
	}
	return ""
}
