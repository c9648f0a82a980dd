package history

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// EverDefined returns every table that a server's history defines before a Kafka offset. Unlike a recovery, it passes over what it cannot follow.
func EverDefined(ctx context.Context, log connect.Log, server string, before int64) ([]tabledef.TableID, error) {
	var ids []tabledef.TableID
	seen := map[tabledef.TableID]bool{}
	add := func(id tabledef.TableID) {
		if !seen[id] {
			ids = append(ids, id)
			seen[id] = true
		}
	}
	var decoder Decoder
	replayed := tabledef.New("utf8mb4", 0)
	_, err := log.Read(ctx, 0, func(entry connect.LogRecord) error {
		if entry.Offset >= before {
			return nil
		}
		r, ok := decoder.decode(entry.Value)
		if !ok || r.Server != server {
			return nil
		}
		for _, change := range r.TableChanges {
			if change.Type != typeDrop {
				add(parseID(change.ID))
			}
		}
		if r.TableChanges != nil { // Early versions of Debezium stored only the statement.
			return nil
		}
		changes, _ := ddl.Apply(replayed, r.DDL, ddl.Context{Database: r.DatabaseName})
		for _, c := range changes {
			if c.Table != nil {
				add(c.ID)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the schema history: %w", err)
	}
	return ids, nil
}
