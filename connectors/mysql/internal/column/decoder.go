package column

import (
	"errors"
	"unsafe"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
)

var (
	// ErrLayoutMismatch means that an event's columns are not the tracked ones.
	ErrLayoutMismatch = errors.New("the binlog's columns differ from the tracked table definition")
	// ErrMinimalImage means that a row lacks columns other than BLOB and TEXT.
	ErrMinimalImage = errors.New("the row image is incomplete")
	// ErrMalformed means that an event or a result row cannot be parsed.
	ErrMalformed = errors.New("malformed row data")

	errBadCharacter = remedy.NewSnapshot(errors.New("the text has bytes that are no character in the column's charset; " +
		"correct the row and take a new snapshot, or put the column in column.exclude.list"))
	errUnreadable     = errors.New("the value is not in the format of the column's type")
	errUnexpectedNull = errors.New("NULL in a column that is tracked as NOT NULL")
)

// Row is where one row is decoded to, usually the Values of two new structs.
type Row struct {
	// Value has one null for each of [Plan.ValueFields].
	Value []connect.Value
	// Key has one null for each of [Plan.KeyFields], or is nil if not wanted.
	Key []connect.Value
}

// Failure is a value that its field cannot hold.
type Failure struct {
	// Table is "database.table".
	Table, Column string
	// Err gives the cause, and never quotes the value.
	Err error
	// Quiet is set under event.converting.failure.handling.mode=skip, which asks
	// for no warning.
	Quiet bool
}

// Decoder is the working memory of one goroutine. Keep it between batches.
type Decoder struct {
	// Arena supplies what a value needs beyond the input. Set it for each batch.
	Arena *connect.Arena
	// OnFailure is called for each value that was left out or changed because a setting asks for that.
	OnFailure func(Failure)

	scratch []byte
}

// keep holds on to a grown scratch buffer, unless a huge value grew it.
func (d *Decoder) keep(scratch []byte) {
	const maxKept = 1 << 20
	if cap(scratch) > cap(d.scratch) && cap(scratch) <= maxKept {
		d.scratch = scratch
	}
}

// text returns a string value of what was appended to the scratch buffer.
func (d *Decoder) text(scratch []byte) connect.Value {
	d.keep(scratch)
	return d.Arena.String(scratch)
}

// view returns b as a string without copying it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (c *column) store(d *Decoder, row Row, v connect.Value) {
	if c.key != noIndex && row.Key != nil {
		row.Key[c.key] = v
	}
	if c.value != noIndex {
		if c.mapValue != nil {
			v = c.mapValue(d, v)
		}
		row.Value[c.value] = v
	}
}

// checkNull is the reader's error for a cell that is NULL.
func (c *column) checkNull() error {
	if c.schema.Optional {
		return nil
	}
	return errUnexpectedNull
}
