package stream

import (
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
)

func TestXABufferBoundsItsMemory(t *testing.T) {
	b := newXABuffer("")
	add := func(xid string, rowBytes int, onePhase byte) *xaTransaction {
		tx := transactionAt(100, 1)
		b.add(&binlog.Event{Type: binlog.TypeQuery}, binlog.Begins, tx, ddl.Query{})
		b.add(&binlog.Event{Type: binlog.TypeWriteRows, Body: make([]byte, rowBytes)}, binlog.Within, tx, ddl.Query{})
		b.add(&binlog.Event{Type: binlog.TypeQuery}, binlog.Within, tx, ddl.Query{Class: ddl.XAEnd, XID: xid})
		return b.add(&binlog.Event{Type: binlog.TypeXAPrepare, Body: []byte{onePhase}}, binlog.Ends, tx, ddl.Query{})
	}
	if add("first", maxXABuffer/2, 0) != nil || add("second", maxXABuffer/2, 0) != nil {
		t.Fatal("a prepared transaction counts as committed")
	}
	if first, second := b.prepared["first"], b.prepared["second"]; len(first.events) != 4 || second.events != nil || b.size != first.size {
		t.Errorf("the buffer has %d bytes, in %d and %d events", b.size, len(first.events), len(second.events))
	}
	b.forget("first")
	if b.size != 0 {
		t.Errorf("%d bytes are left", b.size)
	}
	if committed := add("third", 10, 1); committed == nil || len(committed.events) != 4 || b.prepared["third"] != nil {
		t.Errorf("a commit in one phase gave %+v", committed)
	}
}
