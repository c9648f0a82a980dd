package kafkasmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type filter struct{ smt.IgnoresContent }

func (*filter) Define(*connect.ConfigDef) {}

func (*filter) Apply(*connect.Arena, *connect.Record) (bool, error) { return false, nil }
