package snapshot

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// PresentDefinitions reads the server's tables as they are now, without a lock.
func PresentDefinitions(ctx context.Context, t *capture.Task) (*tabledef.Catalog, error) {
	s, err := connectTo(ctx, t)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.readDefinitions(); err != nil {
		return nil, err
	}
	return s.parsed(), nil
}

func (s *Snapshot) parsed() *tabledef.Catalog {
	parsed := tabledef.New(s.task.Server.Charset, s.task.Server.LowerCaseTableNames)
	for id, create := range s.creates {
		_, _ = ddl.Apply(parsed, create, s.task.Schema.Session(id.Database)) // emitDefinitions reports such a table.
	}
	return parsed
}

// checkNoDDL makes sure that the definitions are those at the position. If no lock
// kept DDL out, the stream would apply a statement that they already show.
func (s *Snapshot) checkNoDDL(ctx context.Context) error {
	t := s.task
	if s.keepsDDLOut || !t.Config.Streams() {
		return nil
	}
	altered, err := t.Schema.Altered(ctx, s.parsed(), s.Next().Request())
	if err == nil && len(altered) > 0 {
		return connect.Retriable(fmt.Errorf("cannot snapshot %s: %w", altered[0], errAltered))
	}
	return err
}
