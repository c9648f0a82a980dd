package stream

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const coverageInterval = 5 * time.Second

// watchCoverage runs beside the stream, and ends it if the server becomes a replica that logs
// nothing, or a captured table is created in a database that the binlog leaves out. Neither
// leaves a trace in the binlog.
func (s *stream) watchCoverage(ctx context.Context) error {
	if !s.MayLackCoverage {
		return nil
	}
	conn, err := s.Server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for tick := time.Tick(coverageInterval); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			err = s.checkCoverage(ctx, conn)
		}
	}
	return err
}

func (s *stream) checkCoverage(ctx context.Context, conn *server.Conn) error {
	return s.host.Turn(ctx, position.Position{}, func(Turn) error { return s.CheckCoverage(conn) })
}
