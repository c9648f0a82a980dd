package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// restore returns the stored table. replayed is the table that replaying its
// statements gave, or nil. It supplies the details wherever the two agree.
func (s *storedTable) restore(replayed *tabledef.Table, p pendingTable) *tabledef.Table {
	session := p.session
	if replayed == nil {
		replayed = &tabledef.Table{}
	}
	t := &tabledef.Table{
		ID: p.id, Charset: s.DefaultCharsetName,
		Comment: cmp.Or(s.Comment, p.comment, replayed.Comment), HasComment: s.Comment != "" || p.comment != "" || replayed.HasComment,
		Columns: make([]tabledef.Column, len(s.Columns)),
		Traits:  replayed.Traits, Cascades: replayed.Cascades, OtherForeignKeys: replayed.OtherForeignKeys,
	}
	for i := range s.Columns {
		stored := &s.Columns[i]
		t.Columns[i] = stored.restore(session)
		if k := replayed.ColumnIndex(stored.Name); k >= 0 && replayed.Columns[k].TypeName == stored.TypeName {
			stored.addReplayedDetails(&t.Columns[i], &replayed.Columns[k])
		}
	}
	for _, name := range s.PrimaryKeyColumnNames {
		if t.ColumnIndex(name) >= 0 {
			t.Key = append(t.Key, name)
		}
	}
	if p.details != nil {
		p.details.addTo(t)
	}
	switch {
	case len(t.Key) == 0, t.IsKey(t.Key):
	case !p.notReplayed && slices.EqualFunc(t.Columns, replayed.Columns, sameName):
		t.Key = replayed.Key // Debezium keeps a key even if its index is gone or allows NULL.
	default:
		t.Indexes = append(slices.Clone(t.Indexes), tabledef.Index{Columns: t.Key, Unique: true})
	}
	t.ShareColumns()
	return t
}

func (s *storedColumn) restore(session ddl.Context) tabledef.Column {
	c := tabledef.Column{
		Name: s.Name, TypeName: s.TypeName, JDBCType: s.JDBCType, Optional: s.Optional, Comment: s.Comment,
		Length: sizeOrUnset(s.Length), Scale: sizeOrUnset(s.Scale), Charset: strings.ToLower(s.CharsetName),
		Debezium: tabledef.Notation{Charset: s.CharsetName, Automatic: s.AutoIncremented, HasComment: s.Comment != ""},
	}
	ddl.ResolveType(&c, session)
	if !c.Type.HasCharset() {
		c.Charset = ""
	}
	c.OnUpdate = s.AutoIncremented && isDateTime(c.Type)
	c.AutoIncrement = s.AutoIncremented && !c.OnUpdate
	if len(s.EnumValues) > 0 {
		c.Debezium.Labels = s.EnumValues
	}
	if c.Type == tabledef.Enum || c.Type == tabledef.Set {
		c.Labels = unquoteLabels(s.EnumValues, session.SQLMode)
	}
	if s.DefaultValueExpression != nil {
		c.Debezium.Default, c.Debezium.HasDefault = *s.DefaultValueExpression, true
		c.Default = guessDefault(c.Type, c.Debezium.Default, session.SQLMode)
	}
	return c
}

func sameName(a, b tabledef.Column) bool { return strings.EqualFold(a.Name, b.Name) }

func unquoteLabels(quoted []string, mode ddl.SQLMode) (labels []string) {
	for _, label := range quoted {
		labels = append(labels, strings.TrimRight(ddl.Unquote(label, mode), " "))
	}
	return labels
}

func sizeOrUnset(size *int) int {
	if size == nil {
		return tabledef.Unset
	}
	return *size
}

func isDateTime(t tabledef.Type) bool { return t == tabledef.DateTime || t == tabledef.Timestamp }

// guessDefault reads a defaultValueExpression, which does not tell its kind.
func guessDefault(t tabledef.Type, text string, mode ddl.SQLMode) tabledef.Default {
	switch {
	case isDateTime(t) && text == ddl.RecordedNow:
		return tabledef.Default{Kind: tabledef.DefaultCurrentTimestamp}
	case t == tabledef.Bit && strings.Trim(text, "01") == "":
		return tabledef.Default{Kind: tabledef.DefaultBits, Text: text}
	}
	return tabledef.Default{Kind: tabledef.DefaultLiteral, Text: ddl.Unquote("'"+text+"'", mode)}
}

// addReplayedDetails adds to c, which was restored from s, what only its statements tell.
func (s *storedColumn) addReplayedDetails(c, replayed *tabledef.Column) {
	c.Generated, c.Invisible, c.RowEnd = replayed.Generated, replayed.Invisible, replayed.RowEnd
	c.AutoIncrement, c.KeptNullable, c.OnUpdate = replayed.AutoIncrement, replayed.KeptNullable, replayed.OnUpdate
	if c.Comment == "" {
		c.Comment, c.Debezium.HasComment = replayed.Comment, replayed.Debezium.HasComment
	}
	if c.Length == replayed.Length && c.Scale == replayed.Scale {
		c.Type = replayed.Type
	}
	storesNoDefaults := s.EnumValues == nil // The record is from before Debezium 1.8.
	sameDefault := c.Debezium.HasDefault == replayed.Debezium.HasDefault && c.Debezium.Default == replayed.Debezium.Default
	if storesNoDefaults || sameDefault {
		c.Default = replayed.Default
		c.Debezium.Default, c.Debezium.HasDefault = replayed.Debezium.Default, replayed.Debezium.HasDefault
	}
	// Debezium loses the labels of an ENUM BINARY.
	if len(c.Debezium.Labels) == 0 || slices.Equal(c.Debezium.Labels, replayed.Debezium.Labels) {
		c.Labels, c.LabelBytes, c.Debezium.Labels = replayed.Labels, replayed.LabelBytes, replayed.Debezium.Labels
		c.LabelsAsShown = replayed.LabelsAsShown
	}
	// Debezium also turns a quoted collation into a charset with a stray backtick, such as `gbk.
	if _, known := charset.ByName(c.Charset); c.Type.HasCharset() && !known {
		c.Charset, c.Debezium.Charset = replayed.Charset, replayed.Debezium.Charset
	}
}
