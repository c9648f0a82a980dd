package patterns

import (
	"slices"
	"testing"
)

func TestListsMatchWholeNamesInAnyCase(t *testing.T) {
	list, err := Parse(` shop\.a{1\,2} ,, shop\..*`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{"shop.aa": 0, "SHOP.A": 0, "shop.aaa": 1, "myshop.a": -1} {
		index, _ := list.Index(name)
		if matches, err := list.Match(name); err != nil || index != want || matches != (want >= 0) {
			t.Errorf("%s: got the index %d, %t and %v; want %d", name, index, matches, err, want)
		}
	}
	if _, err := Parse("shop("); err == nil {
		t.Error("an unclosed group was accepted")
	}
}

func TestSplitKeepsEscapedSeparators(t *testing.T) {
	if got, want := Split("SET a = ';;'; ; DO 0", ";", ";;"), []string{"SET a = ';'", "DO 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
