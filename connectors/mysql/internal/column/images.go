package column

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
)

// RowsKind is the kind of a rows event.
type RowsKind uint8

// The kinds of rows event. In an update, images come in pairs: before, after.
const (
	WriteRows RowsKind = iota
	DeleteRows
	UpdateRows
	PartialUpdateRows
)

// Images is a cursor over the row images of one rows event.
type Images struct {
	layout *Layout
	kind   RowsKind
	rest   []byte
	// shapes has one shape, or in an update those of the before image and the after image.
	shapes [2]shape
	// side indexes shapes for the next image.
	side int
	// before starts with the latest before image.
	before []byte
}

// shape tells which columns an image has.
type shape struct {
	// present is nil if all are.
	present []byte
	count   int
}

func (s *shape) has(i int) bool { return s.present == nil || bitIsSet(s.present, i) }

// Images opens a rows event. body runs from the column count, which follows the
// extra data, up to the checksum.
func (l *Layout) Images(kind RowsKind, body []byte) (Images, error) {
	im := Images{layout: l, kind: kind}
	sides := 1
	if kind >= UpdateRows {
		sides = 2
	}
	count, body, ok := packed.CutInt(body)
	size := bitmapSize(len(l.cells))
	if !ok || count != uint64(len(l.cells)) || len(body) < sides*size {
		return Images{}, l.malformed("does not have the columns of its table map")
	}
	for side := range sides {
		var err error
		im.shapes[side], err = l.shapeOf(body[:size])
		if err != nil {
			return Images{}, err
		}
		body = body[size:]
	}
	im.rest = body
	return im, nil
}

func (l *Layout) shapeOf(present []byte) (s shape, err error) {
	for i := range l.cells {
		if c := l.cells[i].column; bitIsSet(present, i) {
			s.count++
		} else if c != nil && c.placeholder.IsNull() {
			return s, remedy.NewSnapshot(fmt.Errorf("%w: a row of %s lacks column %s; set binlog_row_image=FULL on the server and in "+
				"the sessions that write, then take a new snapshot. For a BLOB or TEXT, unavailable.value.placeholder "+
				"names a text to write in its place", ErrMinimalImage, l.plan.table, c.def.Name))
		}
	}
	if s.count == 0 {
		return s, fmt.Errorf("%w: a row of %s has no columns; set binlog_row_image=FULL", ErrMinimalImage, l.plan.table)
	}
	if s.count < len(l.cells) {
		s.present = present
	}
	return s, nil
}

func (l *Layout) malformed(problem string) error {
	return fmt.Errorf("%w: a rows event of %s %s", ErrMalformed, l.plan.table, problem)
}

const endsTooSoon = "ends inside a row"

// More reports whether an image is left.
func (im *Images) More() bool { return len(im.rest) > 0 }

// image is the start of one row image.
type image struct {
	shape
	// nulls has a bit for each column that is present.
	nulls []byte
	// partial, unless nil, has a bit for each JSON column: set if it holds diffs.
	partial []byte
	cells   []byte
}

// open reads the header of the next image.
func (im *Images) open() (img image, ok bool) {
	img.shape, img.cells = im.shapes[im.side], im.rest
	if im.side == 0 {
		im.before = im.rest
	} else if im.kind == PartialUpdateRows {
		const partialJSON = 1
		var options uint64
		options, img.cells, ok = packed.CutInt(img.cells)
		if ok && options == partialJSON {
			img.partial, img.cells, ok = cutBitmap(img.cells, im.layout.jsonColumns)
		}
		if !ok || options > partialJSON {
			return img, false
		}
	}
	if im.kind >= UpdateRows {
		im.side ^= 1
	}
	img.nulls, img.cells, ok = cutBitmap(img.cells, img.count)
	return img, ok
}

func cutBitmap(b []byte, bits int) (bitmap, rest []byte, ok bool) {
	if size := bitmapSize(bits); size <= len(b) {
		return b[:size], b[size:], true
	}
	return nil, nil, false
}

// Next decodes the next image. A BLOB or TEXT that a NOBLOB image leaves out
// becomes the configured placeholder, and a partial JSON update becomes the whole document.
func (im *Images) Next(d *Decoder, row Row) error {
	l := im.layout
	img, ok := im.open()
	if !ok {
		return l.malformed(endsTooSoon)
	}
	rest, seen := img.cells, 0
	for i := range l.cells {
		c := &l.cells[i]
		if !img.has(i) {
			if c.column != nil {
				c.column.store(d, row, c.column.placeholder)
			}
			continue
		}
		isNull := bitIsSet(img.nulls, seen)
		seen++
		var data []byte
		if !isNull {
			data, rest, ok = c.cut(rest)
			if !ok {
				return l.malformed(endsTooSoon)
			}
		}
		var v connect.Value
		var err error
		switch {
		case c.column == nil:
			continue
		case isNull:
			err = c.column.checkNull()
		case img.partial != nil && c.typ == wireJSON && bitIsSet(img.partial, l.jsonColumnsBefore(i)):
			v, err = im.patched(d, i, data)
		default:
			v, err = c.read(d, data)
		}
		if err != nil {
			v, err = l.plan.handleFailure(d, c.column, v, err)
			if err != nil {
				return err
			}
		}
		c.column.store(d, row, v)
	}
	im.rest = rest
	return nil
}

// Skip moves past the next image, much faster than decoding it.
func (im *Images) Skip() error {
	_, ok := im.nextRaw()
	if !ok {
		return im.layout.malformed(endsTooSoon)
	}
	return nil
}

// seek returns one column's cell, nil if it is NULL or absent, and what follows.
func (l *Layout) seek(img image, target int) (data, rest []byte, ok bool) {
	rest, seen := img.cells, 0
	for i := range l.cells[:target+1] {
		data = nil
		if !img.has(i) {
			continue
		}
		if !bitIsSet(img.nulls, seen) {
			data, rest, ok = l.cells[i].cut(rest)
			if !ok {
				return nil, nil, false
			}
		}
		seen++
	}
	return data, rest, true
}

func (l *Layout) jsonColumnsBefore(column int) (n int) {
	for i := range l.cells[:column] {
		if l.cells[i].typ == wireJSON {
			n++
		}
	}
	return n
}

func (im *Images) patched(d *Decoder, column int, diffs []byte) (connect.Value, error) {
	before := image{shape: im.shapes[0]}
	before.nulls, before.cells, _ = cutBitmap(im.before, before.count)
	document, _, _ := im.layout.seek(before, column)
	if document == nil {
		return connect.Value{}, fmt.Errorf("%w: a partial JSON update has no document to apply to", ErrMalformed)
	}
	return im.layout.cells[column].column.patch(d, document, diffs)
}
