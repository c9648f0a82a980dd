package source

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

func TestRecordsLingerOnlyBehindHurriedOnes(t *testing.T) {
	q := inFlight{waiting: func(string) func() { return func() {} }}
	push := func(messages int) func() { return func() { q.push(&batch{messages: make([]kafka.Message, messages)}) } }
	acknowledge := func() { q.pop() }
	for i, step := range []struct {
		do      func()
		hurries bool
	}{
		{push(0), false}, {acknowledge, false},
		{push(1), true}, {push(1), false}, {push(1), false},
		{acknowledge, true}, {acknowledge, false}, {acknowledge, false},
		{push(1), true},
	} {
		step.do()
		if got := q.hurry(); got != step.hurries {
			t.Fatalf("step %d: hurry is %t", i, got)
		}
	}
}

// If it waited out the linger each time, this would take longer than a test may.
func TestAFullBufferEndsTheLinger(t *testing.T) {
	t.Parallel()
	const count = 700
	var fills []func(*connect.SourceBatch) error
	for n := 1; n <= count; n++ {
		fills = append(fills, numbers(n, n, 0))
	}
	p := newPipeline(t, nil, connect.Props{"producer.override.linger.ms": "1000", "producer.override.buffer.memory": "1"}, emitAll(fills...))
	tasktest.Check(t, p.run())
	p.expect(t, count)
}
