package column

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// SnapshotSession must run on a connection before [Plan.SelectList] is used on
// it. The session's sql_mode must not hold PAD_CHAR_TO_FULL_LENGTH. Its time
// zone is best left alone: the select list does not depend on it.
const SnapshotSession = "SET NAMES utf8mb4"

const nullCell = 0xfb

// SelectList returns the expressions to put between SELECT and FROM.
func (p *Plan) SelectList() string { return cmp.Or(p.selectList((*column).wanted), "NULL") }

func (p *Plan) selectList(includes func(*column) bool) string {
	var list []string
	for i := range p.columns {
		if c := &p.columns[i]; includes(c) {
			list = append(list, fmt.Sprintf(cmp.Or(c.selectAs, "%s"), server.Quote(c.def.Name)))
		}
	}
	return strings.Join(list, ", ")
}

// DecodeText decodes the payload of one text-protocol result row of a query
// that selects [Plan.SelectList].
func (p *Plan) DecodeText(d *Decoder, packet []byte, row Row) error {
	for i := range p.columns {
		c := &p.columns[i]
		if !c.wanted() {
			continue
		}
		var v connect.Value
		var err error
		if cell, rest, ok := packed.CutBytes(packet); ok {
			packet = rest
			v, err = c.text(d, cell)
		} else if len(packet) > 0 && packet[0] == nullCell {
			packet = packet[1:]
			err = c.checkNull()
		} else {
			err = fmt.Errorf("%w: the result row ends too soon", ErrMalformed)
		}
		if err != nil {
			v, err = p.handleFailure(d, c, v, err)
			if err != nil {
				return err
			}
		}
		c.store(d, row, v)
	}
	if len(packet) > 0 && len(p.ValueFields)+len(p.KeyFields) > 0 {
		return fmt.Errorf("%w: a result row of %s has more columns than were selected", ErrMalformed, p.table)
	}
	return nil
}
