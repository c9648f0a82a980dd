package column

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// ErrMisfit marks a value that its field cannot hold, and that event.converting.failure.handling.mode=warn would replace.
var ErrMisfit = errors.New("a value does not fit")

var errZeroDateInKey = errors.New("a zero date is written as null, which this key could not tell from NULL; " +
	"choose other columns with message.key.columns, or set time.precision.mode=structured to keep such dates")

// handleFailure decides what is written after a reader returned cause. v is the nearest value that the field can hold, or null.
func (p *Plan) handleFailure(d *Decoder, c *column, v connect.Value, cause error) (connect.Value, error) {
	switch isZeroDate := errors.Is(cause, errZeroDate); {
	case isZeroDate && p.isNullableKey(c):
		return v, p.columnError(c, errZeroDateInKey)
	case isZeroDate:
		return connect.Value{}, nil
	case errors.Is(cause, ErrMovedYear): // The user asked for this change, so it is only reported.
	case errors.Is(cause, ErrMalformed), connect.IsRetriable(cause), v.IsNull() && !c.hasSubstitute():
		return v, p.columnError(c, cause)
	case p.onFailure == failureFail:
		return v, fmt.Errorf("%w %w", ErrMisfit, p.columnError(c, cause))
	case v.IsNull() && !c.takesNull():
		v = c.schema.Default
	}
	if d.OnFailure != nil {
		d.OnFailure(Failure{Table: p.table, Column: c.def.Name, Err: cause, Quiet: p.onFailure == failureSkip})
	}
	return v, nil
}

func (p *Plan) columnError(c *column, cause error) error {
	return fmt.Errorf("column %s.%s: %w", p.table, c.def.Name, cause)
}

// isNullableKey reports whether c is in the record's key and may be NULL.
// A column of the table's own key never is, even if Debezium calls it optional.
func (p *Plan) isNullableKey(c *column) bool {
	isNamed := func(name string) bool { return strings.EqualFold(name, c.def.Name) }
	return c.key != noIndex && c.def.Optional && !slices.ContainsFunc(p.source.Table.Key, isNamed)
}

func (c *column) hasZeroDate() bool { return !c.epoch.IsNull() }

// takesNull is true of every date, since [DateFields] makes its field optional where it must.
func (c *column) takesNull() bool { return c.schema.Optional || c.hasZeroDate() }

// hasSubstitute is false in a key, where a substitute would merge rows.
func (c *column) hasSubstitute() bool {
	return c.key == noIndex && (c.takesNull() || !c.schema.Default.IsNull())
}
