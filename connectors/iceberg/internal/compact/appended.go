package compact

import (
	"context"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// ForAppends returns the compactor of a table that rows are only added to, here and by any other writers.
func ForAppends(env *Env, table *iceberg.Table) *Compactor {
	set := fileset.New(fileset.Store{Table: table, Space: env.Space})
	c := New(env, set, appender{set})
	c.reservedFiles = 0
	return c
}

// appender is an [Owner] that keeps nothing about the files.
type appender struct{ set *fileset.Set }

func (a appender) Sync(ctx context.Context) error { return a.set.Sync(ctx) }
func (appender) Prepare(*iceberg.Change)          {}
func (appender) IsOutdated(*fileset.File) bool    { return false }
func (appender) Watch() (Watcher, bool)           { return nil, false }
