package column

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// MariaDB keeps a system-versioned table's history among its rows. An update also inserts
// the old row, and a delete is an update. A row is current if its end is the greatest TIMESTAMP.

// IsVersioned reports whether the table's events must go through [Layout.CurrentRows].
func (l *Layout) IsVersioned() bool { return l.rowEnd != noIndex }

// RowsPart is a rows event that [Layout.CurrentRows] made from some of the rows of a real one.
type RowsPart struct {
	Kind RowsKind
	Body []byte
	Rows int
}

// CurrentRows returns the events that a table without versions would have in place of this one.
func (l *Layout) CurrentRows(kind RowsKind, body []byte) (parts []RowsPart, err error) {
	images, err := l.Images(kind, body)
	if err != nil {
		return nil, err
	}
	_, bitmaps, _ := packed.CutInt(body)
	count, size := body[:len(body)-len(bitmaps)], bitmapSize(len(l.cells))
	add := func(kind RowsKind, present, before, after []byte) {
		if len(parts) == 0 || parts[len(parts)-1].Kind != kind {
			parts = append(parts, RowsPart{Kind: kind, Body: append(append([]byte{}, count...), present...)})
		}
		part := &parts[len(parts)-1]
		part.Body = append(append(part.Body, before...), after...)
		part.Rows++
	}
	for images.More() {
		var second []byte
		first, err := images.nextIfCurrent()
		if err == nil && kind >= UpdateRows {
			second, err = images.nextIfCurrent()
		}
		switch {
		case err != nil:
			return nil, err
		case first != nil && second != nil:
			add(kind, bitmaps[:2*size], first, second)
		case second != nil:
			add(WriteRows, bitmaps[size:2*size], nil, second)
		case first != nil && kind >= UpdateRows:
			add(DeleteRows, bitmaps[:size], first, nil)
		case first != nil:
			add(kind, bitmaps[:size], first, nil)
		}
	}
	return parts, nil
}

// nextIfCurrent returns the bytes of the next image, or nil if it is history.
func (im *Images) nextIfCurrent() ([]byte, error) {
	l := im.layout
	atStart := *im
	start := im.rest
	if err := im.Skip(); err != nil {
		return nil, err
	}
	img, _ := atStart.open()
	end, _, _ := l.seek(img, l.rowEnd)
	if len(end) != 7 {
		return nil, fmt.Errorf("%w: a row of %s lacks its end; set binlog_row_image=FULL", ErrMinimalImage, l.plan.table)
	}
	// TIMESTAMP ends in 2038, and from MariaDB 11.5 on in 2106.
	const lastMicro = 999_999
	if seconds := packed.BigEndian(end[:4]); seconds != 1<<31-1 && seconds != 1<<32-1 || packed.BigEndian(end[4:]) != lastMicro {
		return nil, nil
	}
	return start[:len(start)-len(im.rest)], nil
}
