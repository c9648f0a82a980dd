package tabledef

// Unset is the Length or Scale of a column that has none.
const Unset = -1

// Column describes one column of a [Table].
type Column struct {
	Name string
	// Type is what the server stores, whichever synonym the DDL used. The size of
	// a TEXT or BLOB is as declared, though the server may choose another.
	Type Type
	// TypeName is the type as Debezium keeps it: upper case, as spelled in the
	// DDL, with its modifiers. Examples are "INT UNSIGNED ZEROFILL", "BOOL",
	// "REAL", "NCHAR" and "VARCHAR BINARY". SERIAL becomes "BIGINT UNSIGNED".
	TypeName string
	// JDBCType is the java.sql.Types code that Debezium gives TypeName. A column
	// read from a history record keeps the code stored there.
	JDBCType JDBCType
	// Unsigned is also set by ZEROFILL and SERIAL.
	Unsigned bool
	// Length and Scale are the numbers in parentheses, Debezium's defaults for
	// them (DECIMAL is 10,0 and BIT is 1, but CHAR and BINARY have none), or
	// [Unset]. The fraction digits of TIME, DATETIME and TIMESTAMP are in Length.
	// Any other length of 0 becomes 10, as in Debezium.
	Length, Scale int
	// Charset is MySQL's name, in lower case, for the encoding of a text, ENUM or
	// SET column: its own, else its table's, database's or server's when it was
	// defined. It may be "binary". Other types have none.
	Charset string
	// Optional is Debezium's view of whether the column may be NULL. In some cases that misses an implied NOT NULL.
	Optional      bool
	AutoIncrement bool
	// KeptNullable means that the DDL says AUTO_INCREMENT NULL, which cancels the NOT NULL that AUTO_INCREMENT implies.
	KeptNullable bool
	// OnUpdate means ON UPDATE CURRENT_TIMESTAMP.
	OnUpdate bool
	// Generated means AS (expression), virtual or stored.
	Generated bool
	Invisible bool
	// RowEnd means MariaDB's AS ROW END.
	RowEnd  bool
	Default Default
	// Labels are the members of an ENUM or SET as the server holds them: UTF-8,
	// without quotes, escapes or trailing spaces.
	Labels []string
	// LabelBytes, unless nil, are the labels' stored bytes after a CONVERT TO, which changes their charset but not their bytes.
	LabelBytes []string
	// LabelsAsShown means that the labels come from the server's own text, which has
	// a "?" for each character beyond U+FFFF.
	LabelsAsShown bool
	// Comment keeps its SQL escapes, as in Debezium.
	Comment  string
	Debezium Notation
}

// Notation holds the details of a column that Debezium records differently from how the
// server holds them. History records and schema change events are written from it.
type Notation struct {
	// Charset is in the letter case of the DDL.
	Charset string
	// Default is defaultValueExpression, if HasDefault is set. A string has lost
	// its quotes but not its escapes: 'it''s' is it''s.
	Default    string
	HasDefault bool
	// Labels are enumValues, with their quotes and escapes.
	Labels []string
	// Automatic is the value of both autoIncremented and generated. AUTO_INCREMENT or
	// ON UPDATE sets it, and it stays set after a CHANGE that omits them.
	Automatic bool
	// HasComment tells an empty comment from none.
	HasComment bool
}

// Default is a column's DEFAULT clause.
type Default struct {
	Kind DefaultKind
	Text string
	// Recoded means that a string may be stored as other characters or bytes than Text has, because of an
	// introducer such as _latin1 or of the session's charsets.
	Recoded bool
}

// DefaultKind says how to read [Default.Text].
type DefaultKind uint8

const (
	// DefaultNone means that there is no DEFAULT clause.
	DefaultNone DefaultKind = iota
	// DefaultNull is DEFAULT NULL.
	DefaultNull
	// DefaultLiteral is a string without its quotes and escapes, a number with
	// its sign, or TRUE or FALSE as written.
	DefaultLiteral
	// DefaultBits is b'0101' or 0b0101; Text holds the binary digits alone.
	DefaultBits
	// DefaultHex is x'0A' or 0x0A; Text holds the hexadecimal digits alone.
	DefaultHex
	// DefaultCurrentTimestamp is CURRENT_TIMESTAMP or a synonym such as NOW().
	DefaultCurrentTimestamp
	// DefaultExpression is any other expression; Text holds its SQL.
	DefaultExpression
)
