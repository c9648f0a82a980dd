//go:build servers

package reference_test

import (
	"strings"
	"testing"
)

func TestTheMirrorGuidePrintsWhatItSays(t *testing.T) { followMirrorGuide(t, "") }

// followMirrorGuide leaves out the query if there is no Python with PyIceberg.
func followMirrorGuide(t *testing.T, python string) {
	end := "## Use a real catalog"
	if python == "" {
		end = "## Query the mirror"
	}
	_, page, _ := strings.Cut(read(t, "docs/guides/mirror.md"), "## Create a table")
	page, _, _ = strings.Cut(page, end)
	terminal := openTerminal(t)
	terminal.env = append(terminal.env, "PYTHON="+python)
	terminal.follow(t, page, 4)
}
