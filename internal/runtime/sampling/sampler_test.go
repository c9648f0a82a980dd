package sampling

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

var start = TimeOf(1e8)

// steady is a task that has handled 20 records a second since it began.
func steady(task int, began, now time.Time) taskreport.Summary {
	return taskreport.Summary{
		Connector: "c", Task: task, At: now, CountedSince: began, Records: int64(20 * now.Sub(began).Seconds()),
		Report: connect.Report{LagSeconds: new(float64(task))},
	}
}

func tasks(count int) func(string) int { return func(string) int { return count } }

func text(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

func TestASteadyRateSurvivesMissedSamplesRestartsAndClockSteps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Sampler
		began, now := start, start
		for range rapid.IntRange(1, 50).Draw(t, "steps") {
			now = now.Add(time.Duration(rapid.SampledFrom([]int{0, 1, 4, 10, 70, 3590, 3600, 9000}).Draw(t, "seconds")) * time.Second)
			if rapid.IntRange(0, 4).Draw(t, "restart") == 0 {
				began = now
			}
			task := steady(0, began, now)
			if rate := text(s.Rate(task)); rate != "20" && (rate != "-" || now.After(began)) {
				t.Fatalf("the rate is %s after %s", rate, now.Sub(began))
			}
			clock := now.Add(time.Duration(rapid.SampledFrom([]int{0, 0, 0, -1, -100}).Draw(t, "clock step")) * time.Minute)
			s.Sample(clock, []taskreport.Summary{task}, tasks(1))
			if h := s.History("c", 1e6); len(h.Points) > HourOfSteps || h.end() != SlotOf(clock)+1 {
				t.Fatalf("the history has %d points up to slot %d, at slot %d", len(h.Points), h.end(), SlotOf(clock))
			}
		}
	})
}

func TestARateFollowsTheLastSeconds(t *testing.T) {
	var s Sampler
	task := steady(0, start, start.Add(time.Hour))
	s.Sample(task.At, []taskreport.Summary{task}, tasks(1))
	task.At = task.At.Add(7 * time.Second)
	if rate := text(s.Rate(task)); rate != "0" {
		t.Errorf("a task that has stood still has the rate %s", rate)
	}
}

func TestHistoriesAreJoinedAndAPartIsNeverShownAsTheWhole(t *testing.T) {
	var a, b Sampler
	at := func(step int) time.Time { return start.Add(time.Duration(step) * Step) }
	sample := func(s *Sampler, step int, ids ...int) {
		var all []taskreport.Summary
		for _, id := range ids {
			all = append(all, steady(id, start, at(step)))
		}
		s.Sample(at(step), all, tasks(2))
	}
	sample(&a, 1, 0, 1)
	sample(&a, 2, 0) // Task 1 is on its way to b.
	sample(&a, 3, 0)
	sample(&b, 3, 1)
	sample(&a, 5, 0)
	sample(&b, 5, 1)
	joined, got := Joined{a.History("c", HourOfSteps), b.History("c", HourOfSteps)}, ""
	for step := range 7 {
		point := joined.At(SlotOf(at(step)))
		got += text(point.Rate()) + "/" + text(point.Lag()) + " "
	}
	if want := "-/- 40/1 -/- 40/1 -/- 40/1 -/- "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	sample(&a, 6+HourOfSteps)
	if len(a.histories)+len(a.counts) > 0 {
		t.Errorf("an idle worker keeps %v and %v", a.histories, a.counts)
	}
}

func TestTableRatesNeedTwoCountsOfOneAttempt(t *testing.T) {
	var s Sampler
	ask := func(began, second int, records int64) string {
		list := taskreport.Tables{
			CountedSince: start.Add(time.Duration(began) * time.Second), At: start.Add(time.Duration(second) * time.Second),
			Tables: []connect.TableReport{{Name: "t", Records: records}},
		}
		return fmt.Sprint(s.TableRates(state.WorkID{Connector: "c"}, list))
	}
	got := fmt.Sprint(ask(0, 10, 1000), ask(0, 12, 1040), ask(0, 16, 1120), ask(0, 16, 1120), ask(20, 22, 5000), ask(20, 24, 5040))
	if want := "map[]map[t:20]map[t:20]map[t:20]map[]map[t:20]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	s.Sample(start.Add(time.Hour), nil, nil)
	if len(s.tables) > 0 {
		t.Error("the counts are kept although nobody asks")
	}
}
