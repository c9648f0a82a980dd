package sampling

import (
	"math"
	"slices"
	"time"
)

const (
	// Step is the time between two points of a history.
	Step = 10 * time.Second
	// HourOfSteps is how many points a history keeps.
	HourOfSteps = 360
)

// SlotOf numbers the step that is nearest to a time. All workers number them alike.
func SlotOf(t time.Time) int64 { return t.Round(Step).Unix() / int64(Step/time.Second) }

// TimeOf undoes [SlotOf].
func TimeOf(slot int64) time.Time { return time.Unix(slot*int64(Step/time.Second), 0) }

// Point sums up some of a connector's tasks at one step. The zero Point is a gap.
type Point struct {
	// RateSum is over Rates tasks, and LagMax over Lags tasks. The connector then had Tasks in all.
	RateSum float32 `json:"r,omitempty"`
	LagMax  float32 `json:"l,omitempty"`
	Rates   uint16  `json:"rs,omitempty"`
	Lags    uint16  `json:"ls,omitempty"`
	Tasks   uint16  `json:"n,omitempty"`
}

func pointOf(rate, lag *float64, tasks int) Point {
	p := Point{Tasks: uint16(tasks)}
	if rate != nil {
		p.RateSum, p.Rates = float32(*rate), 1
	}
	if lag != nil {
		p.LagMax, p.Lags = float32(*lag), 1
	}
	return p
}

func (p Point) add(q Point) Point {
	return Point{p.RateSum + q.RateSum, max(p.LagMax, q.LagMax), p.Rates + q.Rates, p.Lags + q.Lags, max(p.Tasks, q.Tasks)}
}

// Rate returns the connector's records a second. It is nil unless each task counts once, since any other sum would mislead.
func (p Point) Rate() *float64 { return p.ifWhole(p.RateSum, p.Rates) }

// Lag returns the greatest lag of the connector's tasks in seconds, or nil unless each is known.
func (p Point) Lag() *float64 { return p.ifWhole(p.LagMax, p.Lags) }

func (p Point) ifWhole(value float32, tasks uint16) *float64 {
	if tasks == 0 || tasks != p.Tasks {
		return nil
	}
	return new(math.Round(float64(value)*100) / 100)
}

// History is what one worker has seen of a connector. Points[i] is for the slot First+i.
type History struct {
	First  int64   `json:"first"`
	Points []Point `json:"points"`
}

func (h History) end() int64 { return h.First + int64(len(h.Points)) }

// with appends a point, and reuses h's memory.
func (h History) with(slot int64, point Point) History {
	if slot < h.First || slot >= h.end()+HourOfSteps { // The clock was set back, or all points are too old.
		return History{slot, []Point{point}}
	}
	h.Points = h.Points[:min(slot, h.end())-h.First]
	dropped := max(0, slot+1-HourOfSteps-h.First)
	h.Points = slices.Delete(h.Points, 0, int(dropped))
	h.First += dropped
	h.Points = append(append(h.Points, make([]Point, slot-h.end())...), point)
	return h
}

func (h History) last(steps int) History {
	dropped := max(0, len(h.Points)-steps)
	return History{h.First + int64(dropped), slices.Clone(h.Points[dropped:])}
}

// Joined is the histories that several workers have of one connector.
type Joined []History

// At returns the point of a slot.
func (j Joined) At(slot int64) (sum Point) {
	for _, h := range j {
		if h.First <= slot && slot < h.end() {
			sum = sum.add(h.Points[slot-h.First])
		}
	}
	return sum
}
