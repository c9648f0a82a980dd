package column

import (
	"encoding/binary"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// Before 10.1, and under mysql56_temporal_format=OFF, MariaDB stores fractions of a second in
// formats of its own. The table map gives them the codes of the old types that have no fraction,
// so only the tracked definition tells their size. Each is converted to the current format and then read.

// oldFraction returns the fraction digits of a column in such a format, and otherwise 0.
func (p *Plan) oldFraction(w wire, column int) int {
	const maxDigits = 6
	switch {
	case !p.source.MariaDB || w.typ != wireOldTime && w.typ != wireOldDateTime && w.typ != wireOldTimestamp:
		return 0
	case column >= len(p.columns): // A row's hidden start or end.
		return maxDigits
	}
	return min(max(p.columns[column].def.Length, 0), maxDigits)
}

func (p *Plan) framingOf(w wire, column int) framing {
	switch digits := p.oldFraction(w, column); {
	case digits == 0:
	case w.typ == wireOldTime:
		w.size = [...]uint16{3, 4, 4, 5, 5, 5, 6}[digits]
	case w.typ == wireOldDateTime:
		w.size = [...]uint16{5, 6, 6, 7, 7, 7, 8}[digits]
	default:
		w.size = uint16(4 + (digits+1)/2)
	}
	return w.framing
}

// bindOldTemporal returns nil if bind does not take the type.
func bindOldTemporal(bind func(wire) reader, old wireType, digits int) reader {
	typ, convert := wireTimestamp, convertTimestamp
	switch old {
	case wireOldTime:
		typ, convert = wireTime, convertTime
	case wireOldDateTime:
		typ, convert = wireDateTime, convertDateTime
	default:
	}
	w, _ := parseWire(typ, []byte{byte(digits)})
	read := bind(w)
	if read == nil {
		return nil
	}
	fractionBytes, unit := (digits+1)/2, uint64(packed.Pow10(6-digits))
	return func(d *Decoder, cell []byte) (connect.Value, error) {
		whole, micros, negative := convert(cell, unit)
		n := whole<<(8*fractionBytes) | micros/uint64(packed.Pow10(6-2*fractionBytes))
		if negative {
			n = -n
		}
		if typ != wireTimestamp { // The others have half of their range added.
			n += 1 << (8*w.size - 1)
		}
		converted := d.Arena.Buffer(8)
		binary.BigEndian.PutUint64(converted, n)
		return read(d, converted[8-w.size:])
	}
}

// Each conversion gets the microseconds in one step of the last digit, and
// returns the whole seconds as today's format has them.

func convertTimestamp(cell []byte, unit uint64) (whole, micros uint64, negative bool) {
	return packed.BigEndian(cell[:4]), packed.BigEndian(cell[4:]) * unit, false
}

func convertTime(cell []byte, unit uint64) (whole, micros uint64, negative bool) {
	const zero = 839 * 3600 * 1e6
	sign, size := signAndSize(int64(packed.BigEndian(cell)*unit) - zero)
	return clockBits(size / 1e6), size % 1e6, sign < 0
}

func convertDateTime(cell []byte, unit uint64) (whole, micros uint64, negative bool) {
	const day, clockWidth = 24 * 3600, 17
	n := packed.BigEndian(cell) * unit
	seconds := n / 1e6
	return seconds/day<<clockWidth | clockBits(seconds%day), n % 1e6, false // Both count 13 months of 32 days.
}

func clockBits(seconds uint64) uint64 { return seconds/3600<<12 | seconds/60%60<<6 | seconds%60 }
