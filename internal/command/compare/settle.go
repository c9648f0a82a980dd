package compare

import (
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

// horizon says which waiting records can no longer be matched.
type horizon struct {
	// passed has, for each partition, an offset before which our source has read the change of every record.
	passed kafka.Offsets
	// Java has long been past our records up to the number overtaken. Those up to due were made within the time of the comparison.
	overtaken, due int64
	// silent means that Java has written nothing for a while, though it says that it runs.
	silent bool
}

// isPassed reports whether our source has read past the change of a record of Java's.
func (m *matcher) isPassed(java *entry, h horizon) bool {
	return java.offset < max(h.passed[java.partition], m.javaMatched[java.partition])
}

// dropRepeats removes Java's records that are explained by an equal one which has matched.
func (m *matcher) dropRepeats(h horizon) {
	for _, java := range m.java.all() {
		past, known := m.past.get(java.summary.digest)
		switch {
		case java.optional:
			if m.java.count > maxWaiting/2 && m.isPassed(java, h) {
				m.java.remove(java)
			}
			continue
		case !known || !m.isPassed(java, h):
			continue
		case java.summary.run != past.run, java.summary.run == 0 && (java.summary.place != 0 || java.body != nil && java.body.value.payload == nil):
			// Java has restarted. Without a runId, only a position shows that two records are the same change. A second tombstone changes nothing.
			m.tally.repeated++
		case past.early > 0 && java.summary.place == 0:
			past.early--
			m.past.put(java.summary.digest, past)
		default:
			continue
		}
		m.java.remove(java)
	}
}

// pairKey is what two records have in common if they are versions of one change.
type pairKey struct{ key, place uint64 }

// settle sorts the records that are still waiting into the tally. diff compares two bodies.
func (m *matcher) settle(h horizon, diff func(java, ours *message) []fieldDiff) {
	m.dropRepeats(h)
	javas, ourOwn := m.java.all(), m.ours.all()
	slices.SortFunc(javas, func(a, b *entry) int {
		return cmp.Or(a.partition.Compare(b.partition), cmp.Compare(a.offset, b.offset))
	})
	slices.SortFunc(ourOwn, func(a, b *entry) int { return cmp.Compare(a.offset, b.offset) })
	// A required record is the likelier partner.
	slices.SortStableFunc(javas, func(a, b *entry) int { return cmp.Compare(rank(a.optional), rank(b.optional)) })
	candidates := map[pairKey][]*entry{}
	for _, java := range javas {
		key := pairKey{java.summary.key, java.summary.place}
		candidates[key] = append(candidates[key], java)
	}
	paired := map[*entry]bool{}
	for _, ours := range ourOwn {
		isMissed := !ours.optional && ours.offset <= min(h.overtaken, h.due)
		isUnwritten := !ours.optional && ours.offset <= h.due && h.silent
		key := pairKey{ours.summary.key, ours.summary.place}
		if ours.prediction != nil {
			key.key = ours.prediction.summary.key
		}
		i, fields := closest(ours, candidates[key], diff, func(java *entry) bool {
			return isMissed || isUnwritten || key.place != 0 || !java.optional && m.isPassed(java, h)
		})
		switch {
		case i >= 0:
			list := candidates[key]
			java := list[i]
			copy(list[1:i+1], list[:i])
			candidates[key], paired[java] = list[1:], true
			m.tally.addUnexplained(finding{kind: changed, ours: ours, java: java, fields: fields})
		case isMissed:
			m.tally.addUnexplained(finding{kind: missing, ours: ours})
		case isUnwritten:
			m.tally.addUnexplained(finding{kind: unwritten, ours: ours})
		case !ours.optional && ours.offset <= h.due:
			m.tally.oursAhead++
		}
	}
	for _, java := range javas {
		_, hasMatched := m.past.get(java.summary.digest)
		switch {
		case paired[java] || java.optional || !m.isPassed(java, h):
		case hasMatched:
			m.tally.addUnexplained(finding{kind: surplus, java: java})
		default:
			m.tally.addUnexplained(finding{kind: extra, java: java})
		}
	}
}

func rank(optional bool) int {
	if optional {
		return 1
	}
	return 0
}

// closest returns the index of the allowed candidate that differs from ours in the fewest fields, or -1, and those fields.
func closest(ours *entry, candidates []*entry, diff func(java, ours *message) []fieldDiff, allowed func(*entry) bool) (best int, fields []fieldDiff) {
	const maxTried = 8
	best = -1
	for i, java := range candidates[:min(len(candidates), maxTried)] {
		switch {
		case !allowed(java):
		case ours.body == nil || java.body == nil:
			if best < 0 {
				return i, nil
			}
		default:
			differing := unexplainedFields(ours, java, diff)
			if best < 0 || len(differing) < len(fields) {
				best, fields = i, differing
			}
		}
	}
	return best, fields
}

// unexplainedFields lists the fields in which Java's record is neither ours nor the predicted one.
func unexplainedFields(ours, java *entry, diff func(java, ours *message) []fieldDiff) []fieldDiff {
	fields := diff(java.body, ours.body)
	if ours.prediction == nil {
		return fields
	}
	unpredicted := diff(java.body, ours.prediction.body)
	left := slices.DeleteFunc(slices.Clone(fields), func(d fieldDiff) bool {
		return !slices.ContainsFunc(unpredicted, func(u fieldDiff) bool { return u.path == d.path })
	})
	if len(left) == 0 { // Java has altered some of the values, and not all.
		return fields
	}
	return left
}
