package s3

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// CheckMove implements [connect.MoveChecker].
func (*connector) CheckMove(move connect.Move) error {
	for _, tp := range slices.SortedFunc(maps.Keys(move.DroppedCommits), connect.TopicPartition.Compare) {
		if segment.IsPending(move.DroppedCommits[tp]) {
			return fmt.Errorf("it has not finished publishing a segment of %s, whose records the other cluster would land again; "+
				"let its tasks run until they have published it", tp)
		}
	}
	return nil
}
