package status

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// watcher remembers when an outage began.
type watcher struct{ failingSince time.Time }

// text shows an outage in place of the last figures, which would pass for current ones.
func (w *watcher) text(printer Printer, s state, now time.Time) string {
	if s.err == nil {
		w.failingSince = time.Time{}
		return printer.state(s)
	}
	if w.failingSince.IsZero() {
		w.failingSince = now
	}
	return fmt.Sprintf("%s at %s, and since %s. Trying again.\n  %s\n", printer.paint(consoleapi.HealthFailed, "Nothing is known"),
		clock(now), clock(w.failingSince), terminal.Lines(s.err.Error(), "  "))
}

// frame has text replace what a terminal shows. Elsewhere it only sets it apart from the next.
func frame(text string, out io.Writer) string {
	if !terminal.HasCursor(out) {
		return text + "\n"
	}
	width, height, _ := term.GetSize(int(out.(*os.File).Fd())) // After an error they are 0, and nothing is cut.
	const homeAndClear = "\x1b[H\x1b[J"
	return homeAndClear + fit(text, width, height)
}

// fit keeps the lines that a screen has room for, so that the trouble at the top stays in sight.
func fit(text string, width, height int) string {
	if width <= 0 || height <= 0 {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	room := height - 2 // for the last line, and the cursor
	for i, line := range lines {
		visible := utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) - strings.Count(line, "\x1b")*len(plain)
		room -= 1 + max(visible-1, 0)/width
		if room < 0 {
			return strings.Join(lines[:i], "") + "… " + terminal.Count(len(lines)-i, "more line") + "\n"
		}
	}
	return text
}
