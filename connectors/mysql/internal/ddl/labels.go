package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// storedLabel returns what the server keeps of an ENUM or SET label: a character that the
// session's or the column's charset lacks becomes a question mark.
func storedLabel(label string, column *charset.Charset, ctx Context) string {
	if column.Name() == "binary" {
		return label
	}
	client, connection := ctx.LiteralCharsets[0], ctx.LiteralCharsets[1]
	if client == "utf8mb3" && column.Name() != client { // Each byte of a longer character counts as a bad one.
		label = shownAs(client, label)
	}
	if through, known := charset.ByName(connection); known && connection != client && connection != "binary" {
		label = through.Fit(label)
	}
	if client == "utf8mb3" && column.Name() == client {
		return shownAs(client, label)
	}
	return column.Fit(label)
}

// shownAs returns the text that a query gives for bytes in a charset.
func shownAs(charsetName, raw string) string {
	set, _ := charset.ByName(charsetName)
	text, intact := set.Append(nil, []byte(raw))
	if set.Name() == "utf8mb3" {
		var narrow strings.Builder
		for _, r := range string(text) {
			if r > 0xffff {
				narrow.WriteString("????")
			} else {
				narrow.WriteRune(r)
			}
		}
		text = []byte(narrow.String())
	}
	if intact || set.Name() == "utf8mb4" { // The server sends utf8mb4 without converting it.
		return string(text)
	}
	return strings.ReplaceAll(string(text), "\ufffd", "?")
}

// convertLabels applies CONVERT TO, which leaves a label's bytes as they are.
func convertLabels(c *tabledef.Column, charsetName string) error {
	from, knowsOld := charset.ByName(c.Charset)
	to, knowsNew := charset.ByName(charsetName)
	if len(c.Labels) == 0 || !knowsOld || !knowsNew || from == to || to.Name() == "binary" {
		return nil
	}
	raw, labels := slices.Clone(c.LabelBytes), make([]string, len(c.Labels))
	for i, label := range c.Labels {
		if c.LabelBytes == nil {
			raw = append(raw, string(from.Encode(label)))
		}
		labels[i] = shownAs(to.Name(), raw[i])
	}
	switch {
	case slices.Equal(labels, c.Labels):
	case unitSize(from.Name()) > 1 || unitSize(to.Name()) > 1:
		return remedy.NewSnapshot(fmt.Errorf("converting column %s from %s to %s destroys its labels, in a way that depends on the server's release; "+
			"give them again with ALTER TABLE ... MODIFY, and take a new snapshot", backticked(c.Name), from.Name(), to.Name()))
	default:
		c.Labels, c.LabelBytes = labels, raw
	}
	return nil
}
