package stream

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
)

// transaction describes the transaction whose changes are being captured.
type transaction struct {
	config *config.Config
	epoch  uint32
	frame  *binlog.Frame

	// query is the statement that caused the next rows events, if include.query is set.
	query string
	// excluded means that gtid.source.includes or gtid.source.excludes drops its rows.
	excluded bool
	// filtered is the GTID that excluded was worked out for. It holds for all of the same source.
	filtered position.GTID
}

func (t *transaction) begin(tx *binlog.Transaction) {
	t.query = ""
	gtid := tx.GTID
	if gtid.Source == t.filtered.Source && gtid.Server == t.filtered.Server {
		return
	}
	filter := &t.config.Filter
	t.filtered = gtid
	t.excluded = !gtid.IsZero() && filter.DropsForeignRows && !filter.CapturesSource(gtid.Origin())
}

// order returns source.order for the latest event of tx. It takes the position from the frame,
// so that an XA transaction is ordered by where it commits.
func (t *transaction) order(tx *binlog.Transaction) position.Order {
	if !t.config.Records.Order {
		return position.Order{}
	}
	return t.orderOfGap(tx)
}

// orderOfGap is order, whether or not records show it.
func (t *transaction) orderOfGap(tx *binlog.Transaction) position.Order {
	// A dump that resumes at BEGIN does not see the GTID event before it, so BEGIN is the stable position.
	return position.OrderOfChange(t.epoch, t.frame.File, max(t.frame.Start, t.frame.Begin), tx.Events)
}

func transactionID(tx *binlog.Transaction) string {
	if tx.GTID.IsZero() {
		return fmt.Sprintf("file=%s,pos=%d", tx.File, tx.Begin)
	}
	return tx.GTID.String()
}

func originOf(e *binlog.Event, tx *binlog.Transaction) record.Origin {
	return record.Origin{Micros: tx.Micros, ServerID: e.ServerID, GTID: tx.GTID, File: e.File, Pos: e.Start, Thread: tx.Thread}
}

func placeOf(e *binlog.Event, tx *binlog.Transaction) report.Place {
	origin := originOf(e, tx)
	return capture.PlaceOf(&origin)
}
