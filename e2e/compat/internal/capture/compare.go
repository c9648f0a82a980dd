package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Compare returns a short text for each difference that no allowance covers, and for each allowance that covers
// nothing. A field is reported once for a partition, at the first record where it differs.
func Compare(java, millrace []Record, allowances []Allowance) []string {
	c := comparison{allowances: allowances, uses: make([]int, len(allowances))}
	theirs, ours := c.byPartition(Java, java), c.byPartition(Millrace, millrace)
	all := maps.Clone(theirs)
	maps.Copy(all, ours)
	for _, p := range slices.SortedFunc(maps.Keys(all), comparePartitions) {
		c.comparePartition(p, theirs[p], ours[p])
	}
	for i, allowance := range allowances {
		if reason := allowance.staleness(c.uses[i]); reason != "" {
			c.report = append(c.report, reason)
		}
	}
	return c.report
}

type comparison struct {
	allowances []Allowance
	uses       []int
	report     []string
}

type partition struct {
	topic  string
	number int32
}

func (p partition) String() string { return fmt.Sprintf("%s[%d]", p.topic, p.number) }

// comparePartitions puts tables' topics, which have the most dots, before those that describe them.
func comparePartitions(a, b partition) int {
	return cmp.Or(strings.Count(b.topic, ".")-strings.Count(a.topic, "."),
		cmp.Compare(a.topic, b.topic), cmp.Compare(a.number, b.number))
}

func (c *comparison) byPartition(side string, records []Record) map[partition][]Record {
	grouped := map[partition][]Record{}
	for _, r := range records {
		if !c.allowed(func(a Allowance) bool { return a.coversRecord(side, r) }) {
			p := partition{r.Topic, r.Partition}
			grouped[p] = append(grouped[p], r)
		}
	}
	return grouped
}

func (c *comparison) allowed(covers func(Allowance) bool) bool {
	i := slices.IndexFunc(c.allowances, covers)
	if i >= 0 {
		c.uses[i]++
	}
	return i >= 0
}

func (c *comparison) comparePartition(p partition, java, millrace []Record) {
	sameCount := len(java) == len(millrace)
	if !sameCount {
		c.report = append(c.report, fmt.Sprintf("%s: Java has %d records, Millrace %d", p, len(java), len(millrace)))
	}
	reported := map[string]bool{}
	for i := range min(len(java), len(millrace)) {
		if java[i].Equal(millrace[i]) {
			continue
		}
		for _, m := range diffRecords(java[i], millrace[i]) {
			if c.allowed(func(a Allowance) bool { return a.coversField(p.topic, m) }) || m.isExtraDigits() || reported[m.field] {
				continue
			}
			reported[m.field] = true
			theirs, ours := excerpts(m.java, m.millrace)
			c.report = append(c.report,
				fmt.Sprintf("%s record %d: %s\n    java:     %s\n    millrace: %s", p, i, m.field, theirs, ours))
		}
		if !sameCount && len(reported) > 0 {
			return // The records after a missing one are out of step.
		}
	}
}

// excerpts shortens two long texts to the place where they first differ.
func excerpts(a, b string) (string, string) {
	const before, width = 40, 200
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	shorten := func(text string) string {
		if max(len(a), len(b)) > width && common > before {
			text = "…" + text[common-before:]
		}
		if len(text) > width {
			text = text[:width] + "…"
		}
		return cmp.Or(strings.ToValidUTF8(text, ""), "(absent)")
	}
	return shorten(a), shorten(b)
}
