package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// oldFigure is the age from which a figure is shown with its age.
const oldFigure = 30 * time.Second

func figure(f *consoleapi.Figure, now time.Time, format func(float64) string) string {
	if f == nil {
		return "unknown"
	}
	if age := now.Sub(f.At); age >= oldFigure {
		return format(f.Value) + " (" + span(age.Seconds()) + " ago)"
	}
	return format(f.Value)
}

// span gives a duration in its two largest units.
func span(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch s := int64(max(seconds, 0)); {
	case s < 1:
		return "<1s"
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}

func rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 1 {
		return "<1"
	}
	return fmt.Sprintf("%.0f", perSecond)
}

func clock(t time.Time) string { return t.Local().Format("15:04:05 MST") }

func notes(c consoleapi.Summary) string {
	var notes []string
	if c.Tables != nil && c.Tables.SetAside > 0 {
		notes = append(notes, terminal.Count(c.Tables.SetAside, "table")+" set aside")
	}
	if c.Tables != nil && c.Tables.Suspect > 0 {
		notes = append(notes, terminal.Count(c.Tables.Suspect, "table")+" suspect")
	}
	if c.Snapshot != nil {
		notes = append(notes, progress(c.Snapshot))
	}
	return strings.Join(notes, "; ")
}

func progress(s *consoleapi.Snapshot) string {
	if s == nil {
		return ""
	}
	text := "snapshot: "
	if s.Paused {
		text = "snapshot paused: "
	}
	if s.Tables > 1 {
		text += fmt.Sprintf("%d of %d tables, ", s.TablesDone, s.Tables)
	}
	text += terminal.Count(int(s.RowsDone), "row")
	if s.Rows != nil && *s.Rows > 0 {
		text += fmt.Sprintf(" (%d%%)", min(100*s.RowsDone / *s.Rows, 99)) // The total is an estimate, and the snapshot has not ended.
	}
	if s.SecondsLeft != nil && !s.Paused {
		text += ", " + span(*s.SecondsLeft) + " left"
	}
	return text
}
