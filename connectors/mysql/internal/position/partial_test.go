package position

import "testing"

func TestPartialSetsAreCompleted(t *testing.T) {
	parse := func(text string) GTIDSet {
		set, err := ParseGTIDSet(text)
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	executed := parse(uuidA + ":1-3:6-9")
	for _, c := range []struct {
		stored, completed     string
		lacksBeginning, isEnd bool
	}{
		{"1-2", "1-2", false, false},
		{"7-7", "1-3:6-7", true, false},
		{"8-9", "1-3:6-9", true, true},
	} {
		stored := parse(uuidA + ":" + c.stored)
		completed, lacksBeginning, isEnd := stored.WithBeginningsOf(executed).String(), stored.LacksBeginningOf(executed), stored.IsEndOf(executed)
		if completed != uuidA+":"+c.completed || lacksBeginning != c.lacksBeginning || isEnd != c.isEnd {
			t.Errorf("got %s, %t and %t; want %+v", completed, lacksBeginning, isEnd, c)
		}
	}
}
