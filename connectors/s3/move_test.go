package s3

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

func TestAPendingSegmentKeepsTheSinkFromMoving(t *testing.T) {
	const pending = `{"millrace.cut":1,"start":5,"end":9,"records":4,"clock":1700000000000,"layout":"3b8a527a2bf51480740874b421a73a76"}`
	for commit, mayMove := range map[connect.Commit]bool{
		{Offset: 5}: true, segment.IdleCommit(5, segment.Range{}): true, {Offset: 5, Metadata: pending}: false, {Offset: 9, Metadata: pending}: true,
	} {
		err := (&connector{}).CheckMove(connect.Move{DroppedCommits: map[connect.TopicPartition]connect.Commit{{Topic: "t"}: commit}})
		if (err == nil) != mayMove {
			t.Errorf("%v: got %v", commit, err)
		}
	}
}
