//go:build servers

package shop_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The demo and the pipeline tests are only as good as Verify, so each kind of fault must fail it.
func TestVerifyFindsEachKindOfFault(t *testing.T) {
	s := busyShop(t)
	var perfect []shop.Landed
	for i, change := range s.Journal {
		perfect = append(perfect, shop.Landed{Change: change, Position: shop.Position{Pos: int64(i)}})
	}
	if err := s.Verify(slices.Concat(perfect, perfect[:50])); err != nil {
		t.Fatalf("a faithful copy with repeats: %v", err)
	}

	mislabelled := slices.Clone(perfect)
	row := maps.Clone(perfect[0].Row)
	row["amount"], row["status"] = row["status"], row["amount"]
	mislabelled[0].Row = row
	backwards := slices.Clone(perfect)
	for i := range backwards {
		backwards[i].Position.Pos *= -1
	}
	for name, c := range map[string]struct {
		landed []shop.Landed
		want   string
	}{
		"a lost change":      {perfect[1:], "landed changes"},
		"swapped columns":    {mislabelled, "landed changes"},
		"positions reversed": {backwards, "latest landed rows"},
	} {
		if err := s.Verify(c.landed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error about the %s", name, err, c.want)
		}
	}
}

func busyShop(t *testing.T) *shop.Shop {
	t.Helper()
	s, err := shop.Create(t.Context(), testenv.StartMySQL(t).Server(), "east", 2, 20, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	for range shop.ColumnChanges {
		for range 20 {
			if err := s.Transact(); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := s.AlterNext(); err != nil {
			t.Fatal(err)
		}
	}
	return s
}
