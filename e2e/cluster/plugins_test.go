//go:build servers || compat || bench

package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

func testPlugins() []connect.Plugin {
	return []connect.Plugin{
		connect.SourcePlugin{PluginInfo: connect.PluginInfo{Class: "test.Counter"}, New: func() connect.SourceConnector { return &counter{} }},
		connect.TransformPlugin{PluginInfo: connect.PluginInfo{Class: "test.Picky"}, New: func() connect.Transform { return &picky{} }},
		connect.TransformPlugin{PluginInfo: connect.PluginInfo{Class: "test.Versioned"}, New: func() connect.Transform { return versioned{} }},
	}
}

// counter is a source whose task T writes the values T:0, T:1 and so on.
type counter struct {
	topic, panicIn, needs, secret string
	task, count, padding, copies  int
	pause                         time.Duration
	retriable                     bool

	next int64
}

func (c *counter) Define(d *connect.ConfigDef) {
	d.String(&c.topic, "topic", "").Required()
	d.Int(&c.task, "task", "")
	d.Int(&c.count, "count", "").Default("100000")
	d.Millis(&c.pause, "pause.ms", "").Default("50")
	d.Int(&c.padding, "padding", "Spaces after each value but the first.")
	d.Int(&c.copies, "copies", "How many times a batch repeats its value.").Default("1")
	d.String(&c.panicIn, "panic.in", "")
	d.String(&c.needs, "needs", "A file without which the task cannot start.")
	d.Bool(&c.retriable, "needs.retriable", "")
	d.Password(&c.secret, "phrase", "Stands in for the task number in values.")
}

// reach panics if the setting panic.in names this place.
func (c *counter) reach(place string) {
	if c.panicIn == place {
		panic("on purpose in " + place)
	}
}

func (c *counter) TaskConfigs(props connect.Props, maxTasks int) ([]connect.Props, error) {
	c.reach("configs")
	tasks := make([]connect.Props, maxTasks)
	for i := range tasks {
		tasks[i] = props.With(connect.Props{"task": strconv.Itoa(i), "copy": c.secret})
	}
	return tasks, nil
}

func (c *counter) partition() connect.SourcePartition { return connect.SourcePartition{"task": c.task} }

func (c *counter) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	c.reach("start")
	if _, err := os.Stat(c.needs); c.needs != "" && err != nil {
		if c.retriable {
			return nil, connect.Retriable(err)
		}
		return nil, err
	}
	if c.panicIn == "background" {
		env.Go(func() { c.reach("background") })
	}
	offset, err := env.Offsets.Offset(ctx, c.partition())
	c.next, _ = offset["next"].(int64)
	return c, err
}

func (c *counter) Run(ctx context.Context, out connect.SourceOutput) error {
	c.reach("run")
	if c.panicIn == "phrase" {
		panic("on purpose with " + c.secret)
	}
	group, _ := connect.NewGroup(ctx)
	group.Go(func() error { c.reach("group"); return nil })
	if err := group.Wait(); err != nil {
		return err
	}
	prefix := c.secret
	if prefix == "" {
		prefix = strconv.Itoa(c.task)
	}
	for n := c.next; n < int64(c.count); n++ {
		err := out.Emit(ctx, 10, func(batch *connect.SourceBatch) error {
			c.reach("fill")
			for range c.copies {
				batch.Spill()
				batch.Add(c.topic).Value = connect.String(fmt.Sprint(prefix, ":", n) + strings.Repeat(" ", c.padding*int(min(n, 1))))
			}
			if n == 2 {
				c.reach("the end of the third batch")
			}
			batch.Advance(c.partition(), connect.SourceOffset{"next": n + 1})
			return nil
		})
		if err != nil {
			return err
		}
		time.Sleep(c.pause)
	}
	<-ctx.Done()
	return nil
}

func (*counter) Close() error { return nil }

// picky is a transform that fails on one value.
type picky struct {
	value, how string
	times      int
}

func (p *picky) Define(d *connect.ConfigDef) {
	d.String(&p.value, "value", "").Required()
	connect.Enum(d, &p.how, "how", "", "error", "retriable", "panic").Default("error")
	d.Int(&p.times, "times", "").Default("1000000")
}

func (p *picky) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	if r.Value.Text() != p.value || p.times == 0 {
		return true, nil
	}
	p.times--
	err := errors.New("not to my taste")
	switch p.how {
	case "panic":
		panic(err)
	case "retriable":
		err = connect.Retriable(err)
	}
	return false, err
}

// versioned gives a counter's value T:N a schema of version N+1. An even N takes longer, so that encoders overtake each other.
type versioned struct{}

func (versioned) Define(*connect.ConfigDef) {}

func (versioned) Traits() connect.Traits { return connect.Traits{Stateless: true} }

func (versioned) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	_, text, _ := strings.Cut(r.Value.Text(), ":")
	n, err := strconv.Atoi(text)
	if n%2 == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	r.ValueSchema = &connect.Schema{Type: connect.TypeString, Version: int32(n + 1)}
	return true, err
}
