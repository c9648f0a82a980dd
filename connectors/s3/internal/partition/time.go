package partition

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// maxTime, 146 million years, keeps sums and differences of times in range.
const maxTime = 1<<62 - 1

type byTime struct {
	extract   extractor // nil for the wall clock
	duration  int64
	zone      javatime.Zone
	pattern   *javatime.JodaPattern
	delimiter string
	paths     connect.PlanCache[int64, string]
}

func (p *byTime) Place(r *connect.Record, clock int64) (Place, error) {
	if p.extract == nil {
		return Place{Path: p.path(clock), Time: clock}, nil
	}
	instant, err := p.extract(r)
	if err != nil {
		return Place{}, err
	}
	if instant < -maxTime || instant > maxTime {
		return Place{}, fmt.Errorf("the timestamp %d is out of range for milliseconds since 1970", instant)
	}
	return Place{Path: p.path(instant), Time: instant}, nil
}

func (p *byTime) ClockPath(clock int64) string {
	if p.extract != nil {
		return ""
	}
	return p.path(clock)
}

// path rounds down. Confluent's division would put a time before 1970 into the next directory.
func (p *byTime) path(instant int64) string {
	span, _ := javatime.FloorDivMod(p.zone.Local(instant), p.duration)
	path, _ := p.paths.Get(span, func(span int64) (string, error) {
		return strings.TrimSuffix(p.pattern.Format(p.zone.Instant(span*p.duration)), p.delimiter), nil
	})
	return path
}
