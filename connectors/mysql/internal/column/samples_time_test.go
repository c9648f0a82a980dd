package column_test

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
)

func (r sampler) year() sample {
	return sample{
		"YEAR", logged{mysql.MYSQL_TYPE_YEAR},
		func() []byte { return []byte{byte(r.below(256))} },
		func(oracle any) connect.Value { return connect.Int32(int32(oracle.(int))) },
	}
}

func (r sampler) instant() time.Time {
	return time.Date(1+r.below(9999), 1, 1+r.below(365), 0, 0, r.below(86400), 0, time.UTC)
}

func parseTime(layout string, oracle any) time.Time {
	t, err := time.Parse(layout, oracle.(string))
	if err != nil {
		panic(err)
	}
	return t
}

func (r sampler) date() sample {
	return sample{
		"DATE", loggedDate,
		func() []byte {
			year, month, day := r.instant().Date()
			return storedDate(year, int(month), day)
		},
		func(oracle any) connect.Value {
			return connect.Int32(int32(parseTime(time.DateOnly, oracle).Unix() / 86400))
		},
	}
}

// fraction returns the fraction of a second as it is stored, in whole pairs of digits.
func (r sampler) fraction(digits int) []byte {
	return bigEndian(uint64(r.below(int(math.Pow10(digits)))*int(math.Pow10(digits%2))), (digits+1)/2)
}

func (r sampler) dateTime() sample {
	digits := r.IntN(7)
	return sample{
		fmt.Sprintf("DATETIME(%d)", digits), logged{mysql.MYSQL_TYPE_DATETIME2, byte(digits)},
		func() []byte {
			t := r.instant()
			n := 1<<39 | (t.Year()*13+int(t.Month()))<<22 | t.Day()<<17 | t.Hour()<<12 | t.Minute()<<6 | t.Second()
			return append(bigEndian(uint64(n), 5), r.fraction(digits)...)
		},
		func(oracle any) connect.Value {
			if digits > 3 {
				return connect.Int64(parseTime(time.DateTime, oracle).UnixMicro())
			}
			return connect.Int64(parseTime(time.DateTime, oracle).UnixMilli())
		},
	}
}

func (r sampler) oldDateTime() sample {
	return sample{
		"DATETIME", logged{mysql.MYSQL_TYPE_DATETIME},
		func() []byte { return littleEndian(number(r.instant().Format("20060102150405")).Uint64(), 8) },
		func(oracle any) connect.Value { return connect.Int64(parseTime(time.DateTime, oracle).UnixMilli()) },
	}
}

func zoned(oracle any) connect.Value {
	return connect.String(strings.Replace(oracle.(string), " ", "T", 1) + "Z")
}

func (r sampler) timestamp() sample {
	digits := r.IntN(7)
	return sample{
		fmt.Sprintf("TIMESTAMP(%d)", digits), logged{mysql.MYSQL_TYPE_TIMESTAMP2, byte(digits)},
		func() []byte { return append(bigEndian(max(1, r.bits(32)), 4), r.fraction(digits)...) }, zoned,
	}
}

func (r sampler) oldTimestamp() sample {
	return sample{"TIMESTAMP", logged{mysql.MYSQL_TYPE_TIMESTAMP}, func() []byte { return littleEndian(max(1, r.bits(32)), 4) }, zoned}
}

func (r sampler) duration() sample {
	digits := r.IntN(7)
	size := 3 + (digits+1)/2
	return sample{
		fmt.Sprintf("TIME(%d)", digits), logged{mysql.MYSQL_TYPE_TIME2, byte(digits)},
		func() []byte {
			clock := bigEndian(uint64(r.below(839)<<12|r.below(60)<<6|r.below(60)), 3)
			n := int64(mysql.BFixedLengthInt(append(clock, r.fraction(digits)...)))
			return bigEndian(uint64(1<<(8*size-1)+pick(r, n, -n)), size)
		},
		func(oracle any) connect.Value {
			length, err := time.ParseDuration(strings.Replace(strings.Replace(oracle.(string), ":", "h", 1), ":", "m", 1) + "s")
			if err != nil {
				panic(err)
			}
			return connect.Int64(length.Microseconds())
		},
	}
}
