//go:build servers && long

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
)

// verify requires that the files hold every change that was made and no other, that each key's changes first
// appear in the order in which they were made, and that the last ones equal MySQL's rows.
// landed is in the order of Kafka's offsets within each partition.
func verify(s *shop.Shop, landed []shop.Landed, exactlyOnce bool) error {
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
			seen[text] = true
			latest[row.Key] = made[text]
			row.Position = shop.Position{Pos: int64(len(firsts))} // Positions of two servers do not compare.
			firsts = append(firsts, row)
		}
	}
	return s.Verify(firsts)
}

// checkVerifyFindsFaults plants faults in what has really landed.
func checkVerifyFindsFaults(t *testing.T, s *shop.Shop, landed []shop.Landed) {
	t.Helper()
	victim := landed[len(landed)/2]
	backwards := slices.Clone(landed)
	slices.Reverse(backwards)
	for want, planted := range map[string][]shop.Landed{
		"got 0, want 1": slices.DeleteFunc(slices.Clone(landed), func(row shop.Landed) bool { return row.String() == victim.String() }),
		"a duplicate":   append(slices.Clone(landed), victim),
		"out of order":  backwards,
	} {
		if err := verify(s, planted, want == "a duplicate"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("verify says %v, want %q", err, want)
		}
	}
}
