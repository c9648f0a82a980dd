package move

import (
	"context"
	"maps"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/check"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// checkState asks the connector's plugin whether the target can continue from the offsets. It is asked before
// anything is stopped, and again with isFinal once the original has stopped and has committed for the last time.
func (p *plan) checkState(ctx context.Context, origin, target *site, at view, isFinal bool) (err error) {
	plugin, _ := origin.cluster.Worker.PluginOf(p.original) // It is nil between two Java clusters.
	if plugin == nil {
		return nil
	}
	_, runsAhead := plugin.Instance().(connect.TakeoverChecker)
	if runsAhead && !origin.server.IsMillrace() {
		return p.checkTakeover(ctx, origin, isFinal)
	}
	checker, ok := plugin.Instance().(connect.MoveChecker)
	if !ok {
		return nil
	}
	move := connect.Move{ToJava: !target.server.IsMillrace(), Running: at.state == running}
	switch {
	case !p.isSink:
		move.Offsets = at.offsets.positions()
	case !origin.server.IsMillrace():
	case isFinal:
		move.DroppedCommits, err = p.droppedCommits(ctx, origin, target, at)
	case move.ToJava && origin.props == nil:
		err = errNeedsKafka(origin)
	}
	if err != nil {
		return err
	}
	if err := checker.CheckMove(move); err != nil {
		return refusal{err}
	}
	return nil
}

// checkTakeover is for a Java sink whose offsets run ahead of what it has written. That is usual while it runs, so only the final answer counts.
func (p *plan) checkTakeover(ctx context.Context, origin *site, isFinal bool) error {
	if origin.props == nil {
		return errNeedsKafka(origin)
	}
	parsed, err := origin.cluster.Worker.Parse(p.original)
	if err == nil && isFinal {
		err = check.Takeover(ctx, parsed)
	}
	if err != nil && !connect.IsRetriable(err) {
		return refusal{err}
	}
	return err
}

// checkUnchanged makes sure that deleting the original loses no edit of its config.
func (p *plan) checkUnchanged(ctx context.Context, origin *site) error {
	shown, err := origin.cluster.API.Config(ctx, origin.connector)
	masked := func(config connect.Props) connect.Props {
		return origin.cluster.Worker.Masker().Config(withMark(config, mark{}))
	}
	if err == nil && !maps.Equal(masked(shown), masked(p.original)) {
		return refuse("its config on %s has changed since the plan was made; run the command again", origin)
	}
	return err
}

func errNeedsKafka(origin *site) error {
	return refuse("only Kafka shows whether it has stopped cleanly; give the properties of the workers of %s with %s FILE", origin, origin.workerFlag)
}

// droppedCommits returns a sink's commits, unless a Millrace task will find them in the same group. The REST API does not show their metadata.
func (p *plan) droppedCommits(ctx context.Context, origin, target *site, at view) (kafka.Commits, error) {
	copied, err := target.look(ctx)
	if err != nil || target.server.IsMillrace() && maps.Equal(at.offsets, copied.offsets) {
		return nil, err
	}
	if origin.props == nil {
		return nil, errNeedsKafka(origin)
	}
	parsed, err := origin.cluster.Worker.Parse(p.original)
	if parsed == nil || len(parsed.Admin.Brokers) == 0 { // Its other settings may need secrets that only the workers have.
		return nil, err
	}
	client := kafka.NewClient(parsed.Admin)
	defer client.Close()
	return client.Committed(ctx, parsed.Consumer.Group.ID)
}
