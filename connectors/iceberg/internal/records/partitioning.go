package records

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
)

var (
	// partitionTerm matches up to a comma that is not in brackets.
	partitionTerm = regexp.MustCompile(`(?:\([^)]*\)|[^,])+`)
	timeTerm      = regexp.MustCompile(`(?i)^(year|month|day|hour)s?\s*\(\s*(.+?)\s*\)$`)
	sizedTerm     = regexp.MustCompile(`(?i)^(bucket|trunc)(?:ate)?\s*\(\s*(.+?)\s*,\s*([1-9]\d{0,8})\s*\)$`)
)

var timeTransforms = map[string]iceberggo.Transform{
	"year": iceberggo.YearTransform{}, "month": iceberggo.MonthTransform{}, "day": iceberggo.DayTransform{}, "hour": iceberggo.HourTransform{},
}

// NewSpec returns a new table's partition spec for a text such as "region, day(ts), bucket(id, 16)".
func (r Rules) NewSpec(partitionBy string, schema *iceberggo.Schema) (iceberggo.PartitionSpec, error) {
	var fields []iceberggo.PartitionOption
	for _, term := range partitionTerm.FindAllString(partitionBy, -1) {
		term = strings.TrimSpace(term)
		if term == "" {
			continue
		}
		name, suffix, transform := parseTerm(term)
		source, found := schema.FindFieldByName(name)
		if !found && r.FoldCase {
			source, found = schema.FindFieldByNameCaseInsensitive(name)
		}
		switch {
		case !found:
			return iceberggo.PartitionSpec{}, fmt.Errorf("%s is neither a column of the first record, nor one of "+
				"year(c), month(c), day(c), hour(c), bucket(c, n) and truncate(c, n) of such a column", term)
		case !transform.CanTransform(source.Type):
			return iceberggo.PartitionSpec{}, fmt.Errorf("%s cannot be taken of a %s, which is the column's type in the first record", term, source.Type)
		}
		name, _ = schema.FindColumnName(source.ID)
		fields = append(fields, iceberggo.AddPartitionFieldBySourceID(source.ID, name+suffix, transform, schema, nil))
	}
	return iceberggo.NewPartitionSpecOpts(fields...)
}

// parseTerm also returns what follows the column's name in that of the partition field.
func parseTerm(term string) (column, suffix string, _ iceberggo.Transform) {
	if match := timeTerm.FindStringSubmatch(term); match != nil {
		unit := strings.ToLower(match[1])
		return match[2], "_" + unit, timeTransforms[unit]
	}
	match := sizedTerm.FindStringSubmatch(term)
	if match == nil {
		return term, "", iceberggo.IdentityTransform{}
	}
	size, _ := strconv.Atoi(match[3]) // the pattern allows only numbers
	if strings.EqualFold(match[1], "bucket") {
		return match[2], "_bucket", iceberggo.BucketTransform{NumBuckets: size}
	}
	return match[2], "_trunc", iceberggo.TruncateTransform{Width: size}
}
