package column

import (
	"bytes"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// RawLayout is [Plan.Bind] for a table of which no value is decoded, whether or not it is captured.
func RawLayout(table *tabledef.Table, mariaDB bool, columns []byte) (*Layout, error) {
	planner := Planner{Options: &Options{keyOnly: true}}
	plan, err := planner.Plan(Source{Table: table, MariaDB: mariaDB})
	if err != nil {
		return nil, err
	}
	return plan.Bind(columns)
}

// MayChange reports whether an update changes one of some columns in any row. It is true of an event that cannot be read.
func (l *Layout) MayChange(kind RowsKind, body []byte, columns []int) bool {
	images, err := l.Images(kind, body)
	if err != nil || !images.More() {
		return true
	}
	for images.More() {
		before, hasBefore := images.nextRaw()
		after, hasAfter := images.nextRaw()
		if !hasBefore || !hasAfter {
			return true
		}
		for _, i := range columns {
			if after.has(i) && (!before.has(i) || l.cellsDiffer(before, after, i)) {
				return true
			}
		}
	}
	return false
}

// nextRaw moves past the next image, and returns it undecoded.
func (im *Images) nextRaw() (img image, ok bool) {
	img, ok = im.open()
	if ok {
		_, im.rest, ok = im.layout.seek(img, len(im.layout.cells)-1)
	}
	return img, ok
}

func (l *Layout) cellsDiffer(a, b image, column int) bool {
	first, _, _ := l.seek(a, column)
	second, _, _ := l.seek(b, column)
	return (first == nil) != (second == nil) || !bytes.Equal(first, second)
}
