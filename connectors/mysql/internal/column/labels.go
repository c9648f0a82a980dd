package column

import (
	"cmp"
	"errors"
	"math/bits"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

var errNoSuchLabel = remedy.NewSnapshot(errors.New("the value is not among the column's tracked members; take a new snapshot if they changed unseen"))

// labelReader returns the text of a column's label. index counts from 0, and must be in range.
type labelReader func(index int) (string, error)

// labelCodec serves ENUM and SET.
func labelCodec(c *tabledef.Column, label labelReader) codec {
	name, stored, read := debezium.Enum, wireEnum, enumReader(len(c.Labels), label)
	if c.Type == tabledef.Set {
		name, stored, read = debezium.EnumSet, wireSet, setReader(len(c.Labels), label)
	}
	return codec{
		schema:  logical(connect.TypeString, name, connect.Parameter{Name: debezium.AllowedParameter, Value: allowedList(c.Debezium.Labels)}),
		bind:    func(w wire) reader { return readerIf(w.typ == stored, read) },
		text:    utf8Reader(),
		literal: textLiteral,
	}
}

func trackedLabels(c *tabledef.Column) labelReader {
	return func(index int) (string, error) { return c.Labels[index], nil }
}

// allowedList joins labels that are still SQL strings. Like Debezium, it removes their quotes and unescapes only quotes.
func allowedList(labels []string) string {
	escaper := strings.NewReplacer(`\`, `\\`, `,`, `\,`)
	escaped := make([]string, len(labels))
	for i, label := range labels {
		if last := len(label) - 1; last > 0 && label[0] == label[last] && (label[0] == '\'' || label[0] == '"') {
			label = label[1:last]
		}
		escaped[i] = escaper.Replace(strings.ReplaceAll(strings.ReplaceAll(label, `\'`, `'`), `''`, `'`))
	}
	return strings.Join(escaped, ",")
}

func enumReader(count int, label labelReader) reader {
	return func(_ *Decoder, cell []byte) (connect.Value, error) {
		switch n := packed.LittleEndian(cell); {
		case n == 0:
			return connect.String(""), nil
		case n <= uint64(count):
			text, err := label(int(n - 1))
			return connect.String(text), err
		}
		return connect.Value{}, errNoSuchLabel
	}
}

// setReader puts no comma after an empty first member, as the server does.
func setReader(count int, label labelReader) reader {
	return func(d *Decoder, cell []byte) (v connect.Value, failure error) {
		members := packed.LittleEndian(cell)
		if bits.Len64(members) > count {
			return connect.Value{}, errNoSuchLabel
		}
		text := d.scratch[:0]
		for ; members != 0; members &= members - 1 {
			member, err := label(bits.TrailingZeros64(members))
			text = append(text, member...)
			failure = cmp.Or(failure, err)
			if members&(members-1) != 0 && len(text) > 0 {
				text = append(text, ',')
			}
		}
		return d.text(text), failure
	}
}
