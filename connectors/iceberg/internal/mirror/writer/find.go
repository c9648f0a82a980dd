// Package writer does the I/O with one mirrored table: it finds or creates it, and has package merge change and commit it.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// The properties that say whose a table is.
const (
	connectorProperty = "millrace.connector"
	topicProperty     = "millrace.mirror.topic"
)

// Namespace is where one connector keeps its tables. It is safe for concurrent use.
type Namespace struct {
	Catalog         iceberg.Catalog
	Name, Connector string
}

// Find returns the table of a routed topic. If there is none, it returns nil and the names that are free for it, in order of preference.
func (n *Namespace) Find(ctx context.Context, topic string) (_ *iceberg.Table, free []string, _ error) {
	var foreign error
	for _, candidate := range layout.TableNames(topic) {
		name := iceberg.Name{Namespace: n.Name, Table: candidate}
		t, err := iceberg.Open(ctx, n.Catalog, name, iceberg.Options{})
		if errors.Is(err, iceberg.ErrNoSuchTable) {
			free = append(free, candidate)
			continue
		}
		if err != nil {
			return nil, nil, fmt.Errorf("loading %s: %w", name, err)
		}
		err = n.checkOwner(t)
		if err == nil && t.Metadata().Properties[topicProperty] == topic {
			return t, nil, nil
		}
		foreign = cmp.Or(foreign, err)
	}
	if foreign == nil && len(free) == 0 {
		foreign = errors.New("the tables of other topics have its names; route it to another name")
	}
	return nil, free, foreign
}

func (n *Namespace) checkOwner(t *iceberg.Table) error {
	properties := t.Metadata().Properties
	switch owner := properties[connectorProperty]; {
	case properties[topicProperty] == "":
		return fmt.Errorf("the table %s exists, and no mirror has made it; drop or rename it, or choose another millrace.mirror.namespace", t.Name())
	case owner != n.Connector:
		return fmt.Errorf("the table %s belongs to the connector %s; choose another millrace.mirror.namespace, "+
			"or if that connector is gone, set the table's property %s to %s", t.Name(), owner, connectorProperty, n.Connector)
	}
	return nil
}
