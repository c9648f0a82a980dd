package move

import (
	"context"
	"maps"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// checkState asks the connector's plugin whether the target can continue from the offsets. It is asked before
// anything is stopped, and again with isFinal once the original has stopped and has committed for the last time.
func (p *plan) checkState(ctx context.Context, origin, target *site, at view, isFinal bool) error {
	plugin, _ := origin.cluster.Worker.PluginOf(p.original) // It is nil between two Java clusters.
	if plugin == nil {
		return nil
	}
	checker, ok := plugin.Instance().(connect.MoveChecker)
	if !ok {
		return nil
	}
	move := connect.Move{ToJava: !target.server.IsMillrace(), Running: at.state == running}
	if !p.isSink {
		move.Offsets = at.offsets.positions()
	} else if origin.server.IsMillrace() && isFinal {
		copied, err := target.look(ctx)
		if err != nil {
			return err
		}
		if sharesGroup := maps.Equal(at.offsets, copied.offsets); move.ToJava || !sharesGroup {
			move.DroppedCommits, err = p.commits(ctx, origin)
			if err != nil {
				return err
			}
		}
	} else if origin.server.IsMillrace() && move.ToJava && origin.props == nil {
		return errNeedsKafka(origin)
	}
	if err := checker.CheckMove(move); err != nil {
		return refusal{err}
	}
	return nil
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
	return refuse("only its commits in Kafka show whether it has stopped cleanly; give the properties of the workers of %s with %s FILE", origin, origin.workerFlag)
}

// commits reads a sink's commits from Kafka, since the REST API does not show their metadata.
func (p *plan) commits(ctx context.Context, origin *site) (kafka.Commits, error) {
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
