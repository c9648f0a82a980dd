package warehouse

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// lossQuietTime is how long a loss that recurs may wait for a later one to take its place.
const lossQuietTime = time.Minute

func mayWait(loss table.TopicLoss, now time.Time) bool {
	return loss.Recurs && now.Sub(loss.Time) < lossQuietTime
}

// reportedLosses holds, by the loss's ID, the tables for which one source has it in its log.
type reportedLosses map[string]map[connect.TableName]bool

// due returns the reports that the source lacks. It does no I/O.
//
// Each report is a record in the source's history for good. So a loss that recurs waits while its tables have an
// open loss, which holds back their floors anyway. It is reported when it is quiet, or else when they have been reloaded.
func (r reportedLosses) due(losses []table.TopicLoss, shards []*shard, gaps *connect.Gaps, policy *table.GapPolicy, now time.Time) (reports []connect.Loss) {
	if len(losses) == 0 {
		return nil
	}
	byTopic := map[string][]connect.TableName{}
	for _, loss := range losses {
		byTopic[loss.Topic] = nil
	}
	for _, s := range shards {
		if s.alone == nil || s.captured.Dropped {
			continue
		}
		if names, hasLoss := byTopic[s.topic()]; hasLoss {
			byTopic[s.topic()] = append(names, s.id.Name())
		}
	}
	for _, loss := range losses {
		tables := slices.DeleteFunc(slices.Clone(byTopic[loss.Topic]), func(name connect.TableName) bool {
			return r[loss.ID][name] || mayWait(loss, now) && policy.HasOpenLoss(gaps.Of(name))
		})
		if len(tables) > 0 {
			reports = append(reports, connect.Loss{Sink: policy.Sink, ID: loss.ID, Tables: tables, Cause: loss.Cause})
		}
	}
	return reports
}

func (r reportedLosses) add(report connect.Loss) {
	if r[report.ID] == nil {
		r[report.ID] = map[connect.TableName]bool{}
	}
	for _, name := range report.Tables {
		r[report.ID][name] = true
	}
}

// only returns the reports of the losses that are still listed.
func (r reportedLosses) only(losses []table.TopicLoss) reportedLosses {
	kept := make(reportedLosses, len(losses))
	for _, loss := range losses {
		kept[loss.ID] = r[loss.ID]
	}
	return kept
}
