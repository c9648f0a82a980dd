//go:build servers

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
)

// judge wants every change that was made and no other, first seen in the order in which each key's were made, and the
// last of them equal to MySQL. landed is in the order of Kafka's offsets within each partition.
func judge(s *shop.Shop, landed []shop.Landed, exactlyOnce bool) error {
	made := map[string]int{}
	for i, change := range s.Journal {
		made[change.String()] = i + 1
	}
	var firsts []shop.Landed
	seen, latest := map[string]bool{}, map[shop.Key]int{}
	for _, row := range landed {
		switch text := row.String(); {
		case seen[text] && exactlyOnce:
			return fmt.Errorf("a duplicate in %s, at %+v: %s", row.Object, row.Position, text)
		case seen[text]:
		case made[text] > 0 && made[text] < latest[row.Key]:
			return fmt.Errorf("out of order in %s: %s", row.Object, text)
		default:
			seen[text], latest[row.Key] = true, made[text]
			row.Position = shop.Position{Pos: int64(len(firsts))} // Positions of two servers do not compare.
			firsts = append(firsts, row)
		}
	}
	return s.Verify(firsts)
}

// checkJudge plants faults in what has really landed.
func checkJudge(t *testing.T, s *shop.Shop, landed []shop.Landed) {
	t.Helper()
	victim := landed[len(landed)/2]
	backwards := slices.Clone(landed)
	slices.Reverse(backwards)
	for want, planted := range map[string][]shop.Landed{
		"got 0, want 1": slices.DeleteFunc(slices.Clone(landed), func(row shop.Landed) bool { return row.String() == victim.String() }),
		"a duplicate":   append(slices.Clone(landed), victim),
		"out of order":  backwards,
	} {
		if err := judge(s, planted, want == "a duplicate"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the judge says %v, want %q", err, want)
		}
	}
}
