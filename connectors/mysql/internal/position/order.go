package position

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
)

// Order ranks a record among those of its key. Its text sorts in the same order as its fields.
type Order struct {
	// Epoch rises whenever binlog positions may stop being comparable, as after a failover or a reset.
	Epoch uint32
	// File is the binlog file's number, and Pos the position of the transaction in it.
	File uint32
	Pos  int64
	// Ordinal ranks records that have the same position. The rows of one event count up from it.
	Ordinal uint64
}

// An event holds at most a gigabyte, so fewer rows than rowBits can count.
const changeBit, rowBits = 1 << 63, 30

// OrderOfChange ranks the event with a given number in the transaction at a position.
func OrderOfChange(epoch uint32, file string, pos, event int64) Order {
	return Order{epoch, FileNumber(file), pos, changeBit | uint64(event)<<rowBits}
}

// OrderOfRead ranks rows that were selected between two transactions: above the earlier
// transaction's changes, and below the later one's. Of two reads at one position, the later ranks higher.
func OrderOfRead(epoch uint32, at Position, micros int64) Order {
	return Order{epoch, FileNumber(at.File), at.Pos, uint64(micros)}
}

// FileNumber returns the number that ends a binlog file's name.
func FileNumber(file string) uint32 {
	number, _ := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 32) // Every binlog file's name ends in a number.
	return uint32(number)
}

// OrderLength is the length of every order's text.
const OrderLength = 8 + 1 + 8 + 1 + 16 + 1 + 16

// Append appends the text for a row of the event.
func (o Order) Append(dst []byte, row int32) []byte {
	var b [24]byte
	binary.BigEndian.PutUint32(b[0:], o.Epoch)
	binary.BigEndian.PutUint32(b[4:], o.File)
	binary.BigEndian.PutUint64(b[8:], uint64(o.Pos))
	binary.BigEndian.PutUint64(b[16:], o.Ordinal+uint64(row))
	dst = append(hex.AppendEncode(dst, b[:4]), '-')
	dst = append(hex.AppendEncode(dst, b[4:8]), '-')
	dst = append(hex.AppendEncode(dst, b[8:16]), '-')
	return hex.AppendEncode(dst, b[16:])
}
