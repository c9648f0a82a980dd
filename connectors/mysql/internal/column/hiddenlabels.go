package column

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var errHiddenLabel = errors.New(`the server shows "?" in this label, which may hide an emoji, and no row of the table has the label now. ` +
	"Grant the account CREATE TEMPORARY TABLES on the database and restart the task, or take a new snapshot")

// HiddenLabels finds the true text of ENUM and SET labels. SHOW CREATE TABLE prints "?" for each character beyond
// U+FFFF in a label. The text comes from a snapshot's rows, or else from the server when the label first appears in the binlog.
// It is safe for concurrent use.
type HiddenLabels struct {
	// Ask queries the server for a column's label at an index, from 0. It returns "" if the server cannot tell.
	Ask func(table tabledef.TableID, c *tabledef.Column, index int) (string, error)

	// known maps a labelID to its text, or to "" if the server could not tell.
	known sync.Map
}

type labelID struct {
	table         tabledef.TableID
	column, shown string
	index         int
}

func mayHideLabels(c *tabledef.Column) bool {
	if !c.LabelsAsShown || !slices.ContainsFunc(c.Labels, mayHideCharacters) {
		return false
	}
	set, known := charset.ByName(c.Charset)
	return known && set.MaxBytes() == 4
}

func mayHideCharacters(shown string) bool { return strings.Contains(shown, "?") }

func asShown(label string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xffff {
			return '?'
		}
		return r
	}, label)
}

func (h *HiddenLabels) codec(table tabledef.TableID, c *tabledef.Column) codec {
	idOf := func(index int) labelID { return labelID{table, c.Name, c.Labels[index], index} }
	result := labelCodec(c, func(index int) (string, error) { return h.label(idOf(index), c) })
	readText := result.text
	result.selectAs = "CONCAT(CAST(%[1]s AS UNSIGNED), ':', %[1]s)"
	result.text = func(d *Decoder, cell []byte) (connect.Value, error) {
		number, text, _ := bytes.Cut(cell, []byte(":"))
		stored, _ := strconv.ParseUint(view(number), 10, 64) // A query of the user's own may give no number.
		for index, label := range labelsOf(c, stored, view(text)) {
			if id := idOf(index); mayHideCharacters(id.shown) && asShown(label) == id.shown {
				h.learn(id, label)
			}
		}
		return readText(d, text)
	}
	return result
}

// labelsOf pairs the labels in a value's text with their indexes, which its stored number gives.
func labelsOf(c *tabledef.Column, stored uint64, text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if c.Type == tabledef.Enum {
			if 0 < stored && stored <= uint64(len(c.Labels)) {
				yield(int(stored-1), text)
			}
			return
		}
		if bits.Len64(stored) > len(c.Labels) || bits.OnesCount64(stored) != strings.Count(text, ",")+1 {
			return
		}
		for label := range strings.SplitSeq(text, ",") {
			if !yield(bits.TrailingZeros64(stored), label) {
				return
			}
			stored &= stored - 1
		}
	}
}

func (h *HiddenLabels) learn(id labelID, label string) {
	if known, _ := h.known.Load(id); known != label {
		h.known.Store(id, strings.Clone(label))
	}
}

// label returns a label's true text. With an error, it returns the text that has "?".
func (h *HiddenLabels) label(id labelID, c *tabledef.Column) (string, error) {
	if !mayHideCharacters(id.shown) {
		return id.shown, nil
	}
	label, asked := h.known.Load(id)
	if !asked {
		today, err := h.Ask(id.table, c, id.index)
		if err != nil {
			return id.shown, fmt.Errorf(`cannot ask the server for a label that it shows with "?": %w`, err)
		}
		if asShown(today) != id.shown { // DDL that is yet to be read has changed the column.
			today = ""
		}
		label, _ = h.known.LoadOrStore(id, today)
	}
	if label == "" {
		return id.shown, errHiddenLabel
	}
	return label.(string), nil
}
