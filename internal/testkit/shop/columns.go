package shop

// ColumnChanges is how many times AlterNext can be called.
const ColumnChanges = 4

// columnChange is one ALTER of the first order table.
type columnChange struct {
	clause string
	// texts are the table's VARCHAR columns afterwards.
	texts []string
	// upgrade does to a row from before the step what the step did to it in MySQL.
	upgrade func(Row)
}

// columnChanges touch only neighbours of one type, where a stale schema mislabels values without any error.
func columnChanges() [ColumnChanges]columnChange {
	return [...]columnChange{
		{"ADD COLUMN coupon VARCHAR(60) AFTER status", []string{"coupon", "channel", "note", "city"}, func(r Row) {
			if _, ok := r["coupon"]; !ok {
				r["coupon"] = "null"
			}
		}},
		{"DROP COLUMN channel", []string{"coupon", "note", "city"}, func(r Row) { delete(r, "channel") }},
		{"RENAME COLUMN note TO remark", []string{"coupon", "remark", "city"}, func(r Row) {
			if value, ok := r["note"]; ok {
				r["remark"] = value
				delete(r, "note")
			}
		}},
		{"MODIFY COLUMN city VARCHAR(60) AFTER status", []string{"city", "coupon", "remark"}, func(Row) {}},
	}
}

// AlterNext adds, drops, renames or moves a column of orders_0, in that order, and returns the statement. It inserts
// a row before and after, so that every version of the table has rows.
func (s *Shop) AlterNext() (string, error) {
	t := s.tables[0]
	step := columnChanges()[t.altered]
	statement := "ALTER TABLE shop." + t.name + " " + step.clause
	if err := s.insert(t, 1); err != nil {
		return "", err
	}
	if err := s.Exec(statement); err != nil {
		return "", err
	}
	t.texts = step.texts
	t.altered++
	return statement, s.insert(t, 1)
}
