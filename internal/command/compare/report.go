package compare

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
)

// hidesColumns reports whether a config masks or drops columns. Their values could then be in either
// side's record where the two differ, and are in the key and the headers in any case.
func hidesColumns(config connect.Props) bool {
	for key, value := range config {
		key = strings.ToLower(strings.TrimSpace(key))
		isColumnRule := strings.HasPrefix(key, "column.") && !strings.HasPrefix(key, "column.propagate.")
		isTransform := strings.HasPrefix(key, "transforms.") && strings.HasSuffix(key, ".type")
		if class := strings.ToLower(value); isColumnRule || isTransform && (strings.Contains(class, "mask") || strings.Contains(class, "replacefield")) {
			return true
		}
	}
	return false
}

// report prints a tally for a person.
type report struct {
	tally       *tally
	differences []connect.JavaDifference
	// hideValues keeps the values of unexplained differences out of the report.
	hideValues bool
}

func (r report) print(w io.Writer) {
	t := r.tally
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "Table\tSame\tDeliberate\tUnexplained")
	for _, name := range slices.Sorted(maps.Keys(t.tables)) {
		fmt.Fprintf(columns, "%s\t%d\t%d\t%d\n", printable(name), t.tables[name].same, t.tables[name].deliberate, t.tables[name].unexplained)
	}
	_ = columns.Flush() // The writes below would fail too.
	for _, difference := range r.differences {
		if count := t.deliberate[difference.ID]; count != nil {
			fmt.Fprintf(w, "Deliberate, in %d records: Java %s (%s)\n", count.records, difference.Java, difference.ID)
			for _, example := range count.examples {
				fmt.Fprintf(w, "  %s, %s\n", printable(example.table), example.place())
				printFields(w, example.fields, func(path string) bool { return !r.hideValues || strings.HasPrefix(path, "value.") })
			}
		}
	}
	for _, f := range t.unexplained {
		fmt.Fprintf(w, "UNEXPLAINED: %s\n  %s, %s\n", f.kind, printable(f.table), f.place())
		printFields(w, f.fields, func(string) bool { return !r.hideValues })
		if alone := cmp.Or(f.java, f.ours); f.kind != changed && alone.body != nil && !r.hideValues {
			fmt.Fprintf(w, "    key: %s\n    value: %s\n", printable(string(alone.body.key.payload)), printable(string(alone.body.value.payload)))
		}
	}
	if r.hideValues && len(t.unexplained) > 0 {
		fmt.Fprintln(w, "The values are not shown, since the config masks or drops columns.")
	}
	for _, left := range []struct {
		count int64
		what  string
	}{
		{t.repeated, "that Java wrote again after a restart"},
		{t.fromSnapshot, "of a snapshot that Java took meanwhile"},
		{t.ofOtherServer, "of other connectors in the same topics"},
		{t.oursAhead, "that Java had not reached by the end"},
	} {
		if left.count > 0 {
			fmt.Fprintf(w, "Not compared: %d records %s.\n", left.count, left.what)
		}
	}
}

// place says where to find a finding's records.
func (f finding) place() string {
	var places []string
	if f.java != nil {
		places = append(places, fmt.Sprintf("offset %d of %s", f.java.offset, f.java.partition))
	}
	if f.ours != nil && f.ours.origin != "" {
		places = append(places, "the change at "+f.ours.origin)
	} else if f.java == nil {
		places = append(places, "a record for "+f.ours.partition.Topic)
	}
	return strings.Join(places, ", ")
}

func printFields(w io.Writer, fields []fieldDiff, mayShow func(path string) bool) {
	const maxFields = 5
	for _, d := range fields[:min(len(fields), maxFields)] {
		if mayShow(d.path) {
			fmt.Fprintf(w, "    %s: Java has %s, Millrace %s\n", printable(d.path), printable(d.java), printable(d.ours))
		} else {
			fmt.Fprintf(w, "    %s\n", printable(d.path))
		}
	}
	if len(fields) > maxFields {
		fmt.Fprintf(w, "    and %d more fields\n", len(fields)-maxFields)
	}
}

// printable shortens text from a record, and keeps it from controlling the terminal.
func printable(text string) string {
	const maxRunes = 200
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		text = strconv.Quote(text)
	}
	if utf8.RuneCountInString(text) > maxRunes {
		return fmt.Sprintf("%.*s…", maxRunes, text)
	}
	return text
}
