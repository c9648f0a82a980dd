// Package inspect reads a mirror's tables for the commands, outside its tasks.
package inspect

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/convert"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/table"
)

type mirror struct {
	namespace *writer.Namespace
	lines     *convert.Lines
	release   func()
}

// New returns the tables in a namespace. Its Close calls release.
func New(namespace *writer.Namespace, release func()) table.Mirror {
	return &mirror{namespace: namespace, lines: convert.NewLines(), release: release}
}

func (m *mirror) Line(r *connect.Record) ([]byte, error)          { return m.lines.Line(r) }
func (m *mirror) PartitionPath(r *connect.Record) (string, error) { return m.lines.PartitionPath(r) }
func (m *mirror) Close()                                          { m.release() }

func (*mirror) Canonical(f *table.Field, value json.RawMessage, to table.Type) (string, bool) {
	return cell.CanonicalValue(f, value, to)
}

// open returns nil if the sink has not created the table.
func (m *mirror) open(ctx context.Context, name string) (*iceberg.Table, *layout.Stored, error) {
	t, _, err := m.namespace.Find(ctx, name)
	if t == nil {
		return nil, nil, err
	}
	metadata := t.Metadata()
	if metadata.Properties[layout.StateProperty] == "" && metadata.Head() == nil {
		return nil, nil, nil
	}
	stored, err := layout.ReadStored(metadata.Schema(), metadata.LastColumnID, metadata.Properties)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", t.Name(), err)
	}
	return t, stored, nil
}

func (m *mirror) Load(ctx context.Context, name string) (floors []table.StoredFloor, exists bool, _ error) {
	t, stored, err := m.open(ctx, name)
	if t == nil {
		return nil, false, err
	}
	for id, floor := range stored.State.Floors() {
		floors = append(floors, table.NewStoredFloor(id, floor))
	}
	return floors, true, nil
}

func (m *mirror) Snapshot(ctx context.Context, model *table.Table) (table.MirrorSnapshot, error) {
	t, stored, err := m.open(ctx, model.Name)
	if t == nil {
		return &snapshot{}, err
	}
	return newSnapshot(ctx, t, stored, model)
}
