package history

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// encode returns a change's record, byte for byte as Debezium lays it out.
func (o Options) encode(position connect.SourceOffset, now time.Time, c ddl.Change, extra extension) []byte {
	var w printer
	w.object(func() {
		w.key("source").object(func() { w.key("server").text(o.Server) })
		w.key("position").object(func() {
			for _, name := range positionOrder(position) {
				w.key(name).scalar(position[name])
			}
		})
		w.key("ts_ms").scalar(now.UnixMilli())
		w.key("databaseName").text(c.Database)
		w.key("ddl").text(c.SQL)
		if kind := changeType(c); kind == "" {
			w.key("tableChanges").array(0, nil)
		} else {
			w.key("tableChanges").array(1, func(int) { o.encodeChange(&w, kind, c) })
		}
		if extra != (extension{}) {
			w.key("millrace").object(func() {
				w.key("sqlMode").scalar(uint64(extra.SQLMode))
				w.key("serverCharset").text(extra.ServerCharset)
				w.key("repeat").scalar(extra.Repeat)
				if extra.LiteralCharsets[0] != "" {
					w.key("literalCharsets").texts(extra.LiteralCharsets[:])
				}
				if extra.Details != nil {
					text, _ := json.Marshal(extra.Details) // Strings and booleans always encode.
					w.key("details")
					w.out = append(w.out, text...)
				}
			})
		}
	})
	return w.out
}

// positionOrder returns the keys as Java's map holds them, which depends on the
// order in which Debezium puts them.
func positionOrder(position connect.SourceOffset) []string {
	put := []string{"server_id", "gtids", "file", "pos", "event", "row", "ts_sec", "snapshot"}
	return javafmt.HashMapOrder(slices.DeleteFunc(append(put, slices.Sorted(maps.Keys(position))...), func(name string) bool {
		_, present := position[name]
		return !present
	}))
}

func (o Options) encodeChange(w *printer, kind string, c ddl.Change) {
	w.object(func() {
		w.key("type").text(kind)
		w.key("id").text(formatID(c.ID))
		if c.Kind == ddl.RenameTable && !c.ByAlter {
			w.key("previousId").text(formatID(c.PreviousID))
		}
		if c.Table != nil {
			w.key("table").object(func() { o.encodeTable(w, c.Table) })
		}
	})
}

func (o Options) encodeTable(w *printer, t *tabledef.Table) {
	w.key("defaultCharsetName").textOrNull(t.Charset)
	w.key("comment").textIf(o.Comments && t.HasComment, t.Comment)
	w.key("primaryKeyColumnNames").texts(t.Key)
	w.key("columns").array(len(t.Columns), func(i int) {
		w.object(func() { o.encodeColumn(w, &t.Columns[i], i+1) })
	})
	w.key("attributes").array(0, nil)
}

func (o Options) encodeColumn(w *printer, c *tabledef.Column, position int) {
	w.key("name").text(c.Name)
	w.key("jdbcType").scalar(int(c.JDBCType))
	w.key("typeName").text(c.TypeName)
	w.key("typeExpression").text(c.TypeName)
	w.key("charsetName").textOrNull(c.Debezium.Charset)
	if c.Length != tabledef.Unset {
		w.key("length").scalar(c.Length)
	}
	if c.Scale != tabledef.Unset {
		w.key("scale").scalar(c.Scale)
	}
	w.key("position").scalar(position)
	w.key("optional").scalar(c.Optional)
	w.key("autoIncremented").scalar(c.Debezium.Automatic)
	w.key("generated").scalar(c.Debezium.Automatic)
	w.key("comment").textIf(o.Comments && c.Debezium.HasComment, c.Comment)
	w.key("hasDefaultValue").scalar(hasDefaultValue(c))
	if c.Debezium.HasDefault {
		w.key("defaultValueExpression").text(c.Debezium.Default)
	}
	w.key("enumValues").texts(c.Debezium.Labels)
}

// hasDefaultValue counts NULL as the default of an optional column.
func hasDefaultValue(c *tabledef.Column) bool {
	return c.Optional || c.Default.Kind != tabledef.DefaultNone && c.Default.Kind != tabledef.DefaultNull
}

// SizeAbove returns the size of a change's record if that is above limit, and otherwise 0.
func (h *History) SizeAbove(limit int, position connect.SourceOffset, c ddl.Change) int {
	const perRecord, perColumn, perLabel, widestEscape = 1 << 10, 1 << 10, 8, 6
	// An upper bound saves encoding the record in almost all cases.
	bound := perRecord + widestEscape*len(c.SQL)
	if c.Table != nil {
		bound += widestEscape * len(c.Table.Comment)
		for i := range c.Table.Columns {
			column := &c.Table.Columns[i]
			bound += perColumn + widestEscape*(len(column.Comment)+len(column.Debezium.Default))
			for _, label := range column.Debezium.Labels {
				bound += perLabel + widestEscape*len(label)
			}
		}
	}
	if bound <= limit || c.Kind == ddl.TruncateTable {
		return 0
	}
	if size := len(h.opts.encode(position, time.Now(), c, h.extensionFor(c))); size > limit {
		return size
	}
	return 0
}
