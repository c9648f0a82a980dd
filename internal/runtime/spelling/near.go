package spelling

import (
	"slices"
	"strings"
)

const maxNear = 5

// Near returns a few names that someone may have meant who typed a wrong one.
// First come those that are the fewest edits away, and then those that contain it.
func Near(typed string, names []string) (near []string) {
	add := func(matches func(letters string) bool) {
		for _, name := range names {
			if len(near) < maxNear && matches(lettersOf(name)) && !slices.Contains(near, name) {
				near = append(near, name)
			}
		}
	}
	typed = lettersOf(typed)
	allowed := maxEdits
	if len(typed) <= shortName {
		allowed = 1
	}
	for edits := range allowed + 1 {
		add(func(letters string) bool { return within(typed, letters, edits, wholeText) })
	}
	add(func(letters string) bool { return strings.Contains(letters, typed) })
	return near
}
