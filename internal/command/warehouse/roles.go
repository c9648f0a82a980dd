package warehouse

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// roles names the fields that say where a row comes from. One that does not land is "".
type roles struct {
	// identity goes with a shard's.
	identity                    [3]string
	order, file, pos, row, time string
	// deleted is the field that holds deletedText in a delete.
	deleted, deletedText string
}

// findRoles sends a record with telltale values, and looks where they land.
func (s *shard) findRoles() (r roles, _ error) {
	telltales := map[string]connect.Value{}
	landsIn := map[string]*string{}
	for name, role := range map[string]*string{"name": &r.identity[0], "db": &r.identity[1], "table": &r.identity[2], "order": &r.order, "file": &r.file} {
		telltales[name], landsIn["telltale-"+name] = connect.String("telltale-"+name), role
	}
	telltales["pos"], landsIn["1234567891"] = connect.Int64(1234567891), &r.pos
	telltales["row"], landsIn["1234567892"] = connect.Int32(1234567892), &r.row
	telltales["ts_ms"], landsIn["1234567893"] = connect.Int64(1234567893), &r.time
	var rows [2]map[string]json.RawMessage
	var members []member
	for i, deleted := range []bool{true, false} {
		a, err := s.conveyor.sample(s.today().Version, deleted, telltales)
		if err != nil {
			return r, err
		}
		// A delete that does not land leaves its row empty.
		_ = json.Unmarshal(a.line, &rows[i])
		members, _ = membersOf(a.line)
	}
	for _, m := range slices.Backward(members) {
		if role := landsIn[textOf(m.value)]; role != nil {
			*role = m.name
		}
		change := textOf(m.value) + " " + textOf(rows[0][m.name])
		if change == "false true" || change == "c d" && r.deleted == "" {
			r.deleted, r.deletedText = m.name, textOf(rows[0][m.name])
		}
	}
	return r, nil
}

// ranks names the fields that order a key's rows, the weightiest first.
func (r *roles) ranks() []string {
	return slices.DeleteFunc([]string{r.order, r.file, r.pos, r.row}, func(name string) bool { return name == "" })
}

func (r *roles) hasPosition() bool { return r.file != "" && r.pos != "" }

// rank orders a key's rows, as bytes, as the view does.
func (r *roles) rank(of row) []byte {
	file := of.text(r.file)
	rank := append([]byte(of.text(r.order)), 0)
	rank = append(binary.BigEndian.AppendUint32(rank, uint32(len(file))), file...)
	rank = binary.BigEndian.AppendUint64(rank, uint64(of.number(r.pos)))
	return binary.BigEndian.AppendUint64(rank, uint64(of.number(r.row)))
}

// precedes is the test of [script.precedes].
func (r *roles) precedes(of row, change inspect.Change) bool {
	if at := of.number(r.time); r.time != "" && !change.From.IsZero() {
		if early := at < change.From.UnixMilli(); early || at >= change.Until.UnixMilli() {
			return early
		}
	}
	file := of.text(r.file)
	return r.hasPosition() && (len(file) < len(change.File) || len(file) == len(change.File) && file < change.File ||
		file == change.File && of.number(r.pos) < change.Pos)
}
