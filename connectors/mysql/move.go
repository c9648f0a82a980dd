package mysql

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/incremental"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// CheckMove implements [connect.MoveChecker].
func (*connector) CheckMove(move connect.Move) error {
	if move.Running && len(move.Offsets) == 0 {
		return errors.New("it has not committed an offset yet, so it would take its snapshot again; wait until it has")
	}
	for _, at := range move.Offsets {
		stored, _ := position.Parse(at.Offset) // An offset that cannot be read shows no snapshot.
		switch {
		case move.Running && stored.InSnapshot:
			return errors.New("its last committed offset is inside its snapshot, which would start over; wait until the snapshot has finished")
		case move.ToJava && incremental.HasQueued(at.Offset):
			return errors.New("it is loading tables in chunks, which Debezium would not continue; wait until they are loaded, or stop those snapshots")
		case move.ToJava && at.Offset[position.KeyXA] != nil:
			return errors.New("its offset lies after XA transactions that are prepared and not yet committed, whose rows Debezium would not deliver; " +
				"let them finish, and hold back new ones during the move. MySQL's XA RECOVER lists them")
		case move.ToJava && at.Offset[debezium.OffsetSetAside] != nil:
			return fmt.Errorf("it has set a table aside, and Debezium would go on without the changes that the table has missed; "+
				"bring it back first. The offset's %s names it", debezium.OffsetSetAside)
		}
	}
	return nil
}
