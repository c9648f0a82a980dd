package inspect

import (
	"errors"
	"math/big"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// lossCheck finds the values of one column that a lossy setting alters.
type lossCheck struct {
	column  int
	setting string
	// expression selects what isAltered needs from the server. %s stands for the column.
	expression string
	isAltered  func(stored string, sent connect.Value) bool
}

func lossChecksOf(v *version) (checks []lossCheck) {
	for i, c := range v.Columns {
		add := func(setting, expression string, isAltered func(string, connect.Value) bool) {
			checks = append(checks, lossCheck{i, setting, expression, isAltered})
		}
		switch t := v.definitions[i].Type; {
		case isMasked(c.Schema) && t.HasCharset():
			add("column.mask", "%s", textDiffers)
		case isTruncated(c.Schema) && (t.HasCharset() || c.Schema.Type == connect.TypeBytes):
			add("column.truncate", "%s", textDiffers)
		case t == tabledef.BigInt && c.SQLType.Unsigned && c.Schema.Type == connect.TypeInt64:
			add("bigint.unsigned.handling.mode=long", "%s", func(_ string, sent connect.Value) bool {
				return sent.Type() == connect.TypeInt64 && sent.Int() < 0
			})
		case t == tabledef.Decimal && c.Schema.Type == connect.TypeFloat64:
			add("decimal.handling.mode=double", "%s", decimalDiffers)
		case t.IsInteger() && c.Schema.Type == connect.TypeBoolean:
			add("TinyIntOneToBooleanConverter", "%s", func(stored string, _ connect.Value) bool { return stored != "0" && stored != "1" })
		case c.Schema.Name == connect.LogicalTimestamp, c.Schema.Name == connect.LogicalTime:
			add("time.precision.mode=connect", "MICROSECOND(%s) %% 1000", func(stored string, _ connect.Value) bool { return stored != "0" })
		}
	}
	return checks
}

func textDiffers(stored string, sent connect.Value) bool {
	if sent.Type() == connect.TypeBytes {
		return stored != string(sent.Bytes())
	}
	return sent.IsNull() || stored != sent.Text()
}

func decimalDiffers(stored string, sent connect.Value) bool {
	exact, ok := new(big.Rat).SetString(stored)
	written, _ := new(big.Rat).SetString(strconv.FormatFloat(sent.Float(), 'g', -1, 64))
	return ok && exact.Cmp(written) != 0
}

// settingBehind names the setting that let the decoder write another value in place of one that it could not convert.
func settingBehind(f column.Failure) string {
	if errors.Is(f.Err, column.ErrMovedYear) {
		return "enable.time.adjuster=true"
	}
	return "event.converting.failure.handling.mode (" + f.Err.Error() + ")"
}
