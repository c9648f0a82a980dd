package replace

import (
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

func TestChoose(t *testing.T) {
	metadata := map[int64]string{
		0:  "", // another sink's
		10: segment.ObjectMetadata{Start: 10, End: 20, Objects: 2}.String(), 12: segment.ObjectMetadata{Start: 10, End: 20, Objects: 2}.String(),
		20: segment.ObjectMetadata{Start: 20}.String(), 25: segment.ObjectMetadata{Start: 20}.String(), // sent in parts
		30: segment.ObjectMetadata{Start: 30, End: 40, Objects: 2}.String(), // its sibling is gone
		40: segment.ObjectMetadata{Start: 40, End: 50, Objects: 1}.String(),
	}
	var objects []Object
	for start := range metadata {
		objects = append(objects, Object{strconv.FormatInt(start, 10), start})
	}
	Sort(objects)
	for _, c := range []struct {
		start, oldest, end int64
		want               Plan
		problem            string
	}{
		{0, 0, 60, Plan{Start: 0}, ""},
		{5, 0, 60, Plan{5, "0"}, ""},
		{12, 0, 60, Plan{10, "0"}, ""},
		{20, 0, 60, Plan{Start: 20}, ""},
		{25, 0, 60, Plan{Start: 20}, ""},
		{30, 30, 60, Plan{Start: 30}, ""},
		{49, 0, 60, Plan{Start: 40}, ""},
		{55, 0, 60, Plan{Start: 55}, ""},
		{11, 11, 60, Plan{Start: 20}, ""},
		{26, 26, 60, Plan{}, "no longer has"},
		{31, 31, 60, Plan{}, "no longer has"},
		{0, 0, 35, Plan{}, "earlier topic"},
	} {
		got, err := Choose(connect.Claim{Start: c.start, Oldest: c.oldest, End: c.end}, objects, func(key string) (string, error) {
			start, err := strconv.ParseInt(key, 10, 64)
			return metadata[start], err
		})
		if got != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%v gave %v, %v", c, got, err)
		}
	}
}
