package verify

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

var errIrreversible = errors.New("lands in a form that does not tell its value in MySQL")

const sqlDateTime = "2006-01-02 15:04:05.999999"

// sqlValue turns the canonical text of a key's column back into what a repair request takes: a JSON number or MySQL's text.
func sqlValue(value string, f *table.Field, as table.Encoding) (any, error) {
	sqlType := f.Column.SQLType.Name
	switch {
	case value == nullText && f.Column.NullIsZeroDate:
		return "0000-00-00", nil
	case value == nullText, f.Column.Masked, as.Form == table.Mixed, as.Kind.IsNested(), as.Kind == table.Double:
		return nil, errIrreversible
	case as.Unit > 0:
		return sqlTime(value, as)
	case as.Form == table.Base64Decimal:
		unscaled, err := base64.StdEncoding.DecodeString(value)
		return string(javafmt.AppendPlainDecimal(nil, unscaled, as.Scale)), err
	case strings.HasSuffix(sqlType, "binary"), strings.HasSuffix(sqlType, "blob"):
		return sqlBytes(value, f.Column.BytesAs)
	case sqlType == "bit" && as.Kind == table.Text:
		return nil, errIrreversible
	case sqlType == "timestamp":
		return sqlInstant(value, f.Zone)
	case sqlType == "date", sqlType == "time", sqlType == "datetime":
		return strings.Replace(strings.TrimSuffix(value, "Z"), "T", " ", 1), nil
	case f.Kind == table.Text:
		return value, nil
	}
	if f.Column.SQLType.Unsigned {
		value = table.Unwrap(value)
	}
	if _, isNumber := new(big.Float).SetString(value); !isNumber {
		return nil, errIrreversible
	}
	return json.Number(value), nil
}

// sqlInstant returns a TIMESTAMP in UTC. It lands in UTC too, unless a transform has moved it to another zone.
func sqlInstant(value string, zone *javatime.Zone) (any, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, value); err == nil {
			return at.UTC().Format(sqlDateTime), nil
		}
	}
	local, err := time.Parse(sqlDateTime, value)
	if err != nil || zone == nil {
		return nil, errIrreversible
	}
	offset := time.Duration(zone.OffsetAtLocal(local.Unix())) * time.Second
	return local.Add(-offset).Format(sqlDateTime), nil
}

// sqlTime returns the date, the date and time, or the TIME that a count stands for.
func sqlTime(value string, as table.Encoding) (any, error) {
	count, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return nil, errIrreversible
	}
	if as.Unit > time.Second {
		return time.Unix(count*int64(as.Unit/time.Second), 0).UTC().Format(time.DateOnly), nil
	}
	if as.Form == table.SinceEpoch {
		perSecond := int64(time.Second / as.Unit)
		return time.Unix(count/perSecond, count%perSecond*int64(as.Unit)).UTC().Format(sqlDateTime), nil
	}
	span, sign := time.Duration(count)*as.Unit, ""
	if span < 0 {
		span, sign = -span, "-"
	}
	minutesAndSeconds := time.Unix(0, int64(span%time.Hour)).UTC().Format("04:05.999999")
	return fmt.Sprintf("%s%02d:%s", sign, span/time.Hour, minutesAndSeconds), nil
}

func sqlBytes(value string, encoding connect.BytesEncoding) (any, error) {
	decode := base64.StdEncoding.DecodeString
	switch encoding {
	case connect.BytesAsHex:
		decode = hex.DecodeString
	case connect.BytesAsBase64URL:
		decode = base64.URLEncoding.DecodeString
	}
	content, err := decode(value)
	if err != nil {
		return nil, errIrreversible
	}
	return map[string]string{"hex": hex.EncodeToString(content)}, nil
}
