package mirror

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/merge"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/convert"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
)

// draft is what a table is to become, from when it is loaded until it fails or its partitions are revoked. It sends no request.
type draft struct {
	// previous is what the next layout is planned from: the last one, or else the table's.
	previous *layout.Stored
	// state is what layout and converter were planned for. All three are nil before the first plan.
	state     *warehouse.TableState
	layout    *layout.Layout
	converter *convert.Converter
	// isReshaped means that the layout has changed since the last commit began.
	isReshaped bool

	// steps have not been handed to the writer, and size counts the bytes of their batches but for the last.
	steps []writer.Step
	size  int64
	// losses have not been handed to the writer either.
	losses map[string]string
	// doubt is the cause of the latest loss, which was found or stored at doubtedAt.
	doubt     string
	doubtedAt time.Time
}

// doubtTime is how long a loss makes a table suspect by itself. By then its source's gaps show it.
const doubtTime = 10 * time.Second

// follow plans the table again if its definitions, its floors or its suspicion have changed. force is for a change of holdsNull.
func (d *draft) follow(state *warehouse.TableState, holdsNull map[string]bool, force bool) error {
	if len(state.Suspects) > 0 && d.losses == nil {
		d.doubt = ""
	}
	was := d.state
	d.state = state
	if !force && was != nil && plansAlike(was, state) {
		return nil
	}
	l, change, err := layout.Plan(layout.Input{
		Model: state.Table, Traits: state.Traits, Floors: state.Floors, Suspect: len(state.Suspects) > 0, Previous: d.previous, HoldsNull: holdsNull,
	})
	if err != nil {
		return err
	}
	if len(change.Missing) > 0 {
		d.lose(state.Topics, "the mirror has gained columns that MySQL had before: "+strings.Join(change.Missing, ", "))
	}
	d.isReshaped = d.isReshaped || change.Alters || d.previous == nil || d.previous.State.Encode() != l.Stored.State.Encode() ||
		d.layout != nil && d.layout.Comment() != l.Comment()
	d.size = d.pending()
	d.steps = append(d.steps, writer.Step{Layout: l, Change: change})
	d.previous, d.layout, d.converter = l.Stored, l, convert.New(l)
	return nil
}

func plansAlike(a, b *warehouse.TableState) bool {
	return a.Table == b.Table && maps.Equal(a.Floors, b.Floors) && (len(a.Suspects) == 0) == (len(b.Suspects) == 0)
}

func (d *draft) add(space scratch.Space, change convert.Change) error {
	if change.Deleted == nil && change.Added == nil {
		return nil
	}
	if len(d.steps) == 0 {
		d.steps = append(d.steps, writer.Step{})
	}
	step := &d.steps[len(d.steps)-1]
	if step.Batch == nil {
		step.Batch = merge.NewBatch(space)
	}
	if change.Deleted != nil {
		if err := step.Batch.Delete(change.Deleted); err != nil || change.Added == nil {
			return err
		}
	}
	return step.Batch.Upsert(change.Added)
}

// pending returns the bytes of the changes in the steps.
func (d *draft) pending() int64 {
	if len(d.steps) == 0 || d.steps[len(d.steps)-1].Batch == nil {
		return d.size
	}
	return d.size + d.steps[len(d.steps)-1].Batch.Size()
}

func (d *draft) takeSteps() (steps []writer.Step) {
	steps, d.steps, d.size = d.steps, nil, 0
	return steps
}

func freeSteps(steps []writer.Step) {
	for _, step := range steps {
		if step.Batch != nil {
			step.Batch.Free()
		}
	}
}

// lose notes that the table lacks records of some Kafka topics, so that their tables are reloaded.
func (d *draft) lose(topics []string, cause string) {
	if d.losses == nil {
		d.losses = map[string]string{}
	}
	for _, topic := range topics {
		d.losses[topic] = cause
	}
	d.doubt, d.doubtedAt = cause, time.Now()
}

// suspicion returns why the table's rows may differ from MySQL's, or "".
func (d *draft) suspicion(now time.Time) string {
	if len(d.state.Suspects) > 0 {
		return fmt.Sprintf("%s: %s", d.state.Suspects[0].SourceTable, d.state.Suspects[0].Cause)
	}
	if d.losses != nil || now.Sub(d.doubtedAt) < doubtTime {
		return d.doubt
	}
	return ""
}
