package terminal

import (
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"pgregory.net/rapid"
)

func TestNoControlCharacterIsPrinted(t *testing.T) {
	if got, want := Lines("größe\x1b[2J\u009b\u202e\r\n\tat\rx\n", "  "), `größe\x1b[2J\u009b\u202e`+"\n    "+`at\rx`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "text"))
		for _, safe := range []string{Line(text), Word(text), strings.ReplaceAll(Lines(text, ""), "\n", "")} {
			if !utf8.ValidString(safe) || strings.ContainsFunc(safe, unicode.IsControl) {
				t.Fatalf("%q is printed as %q", text, safe)
			}
		}
	})
}

func TestAWordStaysOneArgument(t *testing.T) {
	for text, want := range map[string]string{"shop.orders": "shop.orders", "": "''", "a b": "'a b'", "$(x)": "'$(x)'", "it's": `'it'\''s'`} {
		if got := Word(text); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestAPipeCanAnswerButNotConfirm(t *testing.T) {
	command := &cobra.Command{}
	command.SetContext(t.Context())
	command.SetErr(io.Discard)
	command.SetIn(strings.NewReader(" Yes\r\n"))
	if err := Confirm(command, "Remove?"); err == nil || !strings.Contains(err.Error(), "--yes") {
		t.Errorf("Confirm gives %v", err)
	}
	agreed, err := Ask(command, "Go ahead?")
	if !agreed || err != nil {
		t.Errorf("Ask gives %v, %v", agreed, err)
	}
}
