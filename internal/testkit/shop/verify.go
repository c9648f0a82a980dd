package shop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Verify compares what has landed from this shop's server with MySQL. Every change must have landed, under the column
// names of its time, and nothing else; repeats are allowed. The latest row of each key must be the one in the table.
func (s *Shop) Verify(landed []Landed) error {
	landed = slices.DeleteFunc(slices.Clone(landed), func(row Landed) bool { return row.Key.Server != s.Server })
	got, want := map[string]int{}, map[string]int{}
	for _, row := range landed {
		got[row.String()] = 1
	}
	for _, change := range s.Journal {
		want[change.String()] = 1
	}
	if err := Diff(got, want); err != nil {
		return fmt.Errorf("the landed changes are not those made on %s: %w", s.Server, err)
	}
	return s.verifyLatest(Latest(landed))
}

func (s *Shop) verifyLatest(latest map[Key]Landed) error {
	got, want := map[string]int{}, map[string]int{}
	altered, steps := s.tables[0], columnChanges()
	for key, row := range latest {
		row.Row = maps.Clone(row.Row)
		if key.Table == altered.name {
			for _, step := range steps[:altered.altered] {
				step.upgrade(row.Row)
			}
		}
		got[row.String()]++
	}
	for _, t := range s.tables {
		rows, err := s.read(t, "TRUE")
		if err != nil {
			return err
		}
		for _, row := range rows {
			want[row.String()]++
		}
	}
	if err := Diff(got, want); err != nil {
		return fmt.Errorf("the latest landed rows are not the tables of %s: %w", s.Server, err)
	}
	return nil
}

// Diff compares how often each text occurs. Its error shows the first few that differ.
func Diff(got, want map[string]int) error {
	all := maps.Clone(want)
	maps.Copy(all, got)
	var lines []string
	for _, text := range slices.Sorted(maps.Keys(all)) {
		if got[text] != want[text] {
			lines = append(lines, fmt.Sprintf("  got %d, want %d: %s", got[text], want[text], text))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	const shown = 10
	return fmt.Errorf("%d of %d differ:\n%s", len(lines), len(all), strings.Join(lines[:min(len(lines), shown)], "\n"))
}
