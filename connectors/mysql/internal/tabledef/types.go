package tabledef

// Type is a column's type with synonyms resolved: BOOL is [TinyInt], NUMERIC is
// [Decimal], FLOAT(30) is [Double], and REAL is Double or, under REAL_AS_FLOAT,
// [Float]. A text type with the charset "binary" stays a text type.
type Type uint8

// The types of MySQL, then those that only MariaDB has.
const (
	Unknown Type = iota
	TinyInt
	SmallInt
	MediumInt
	Int
	BigInt
	Decimal
	Float
	Double
	Bit
	Date
	Time
	DateTime
	Timestamp
	Year
	Char
	VarChar
	TinyText
	Text
	MediumText
	LongText
	Enum
	Set
	Binary
	VarBinary
	TinyBlob
	Blob
	MediumBlob
	LongBlob
	JSON
	Geometry
	Point
	LineString
	Polygon
	MultiPoint
	MultiLineString
	MultiPolygon
	GeometryCollection
	Vector
	UUID
	Inet4
	Inet6
)

// String returns the type's name as information_schema.COLUMNS.DATA_TYPE has it.
func (t Type) String() string {
	return [...]string{
		"unknown", "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double", "bit",
		"date", "time", "datetime", "timestamp", "year",
		"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set",
		"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "json",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection",
		"vector", "uuid", "inet4", "inet6",
	}[t]
}

// IsInteger reports whether t is one of the five integer types.
func (t Type) IsInteger() bool { return TinyInt <= t && t <= BigInt }

// HasCharset reports whether t is a text type, ENUM or SET.
func (t Type) HasCharset() bool { return Char <= t && t <= Set }

// IsBinary reports whether t is BINARY, VARBINARY or a BLOB.
func (t Type) IsBinary() bool { return Binary <= t && t <= LongBlob }

// IsSpatial reports whether t is GEOMETRY or one of its kinds.
func (t Type) IsSpatial() bool { return Geometry <= t && t <= GeometryCollection }

// JDBCType is a java.sql.Types code.
type JDBCType int32

// The codes that Debezium gives MySQL's types.
const (
	JDBCNVarChar              JDBCType = -9
	JDBCNChar                 JDBCType = -15
	JDBCBit                   JDBCType = -7
	JDBCTinyInt               JDBCType = -6
	JDBCBigInt                JDBCType = -5
	JDBCVarBinary             JDBCType = -3
	JDBCBinary                JDBCType = -2
	JDBCChar                  JDBCType = 1
	JDBCNumeric               JDBCType = 2
	JDBCDecimal               JDBCType = 3
	JDBCInteger               JDBCType = 4
	JDBCSmallInt              JDBCType = 5
	JDBCFloat                 JDBCType = 6
	JDBCReal                  JDBCType = 7
	JDBCDouble                JDBCType = 8
	JDBCVarChar               JDBCType = 12
	JDBCBoolean               JDBCType = 16
	JDBCDate                  JDBCType = 91
	JDBCTime                  JDBCType = 92
	JDBCTimestamp             JDBCType = 93
	JDBCOther                 JDBCType = 1111
	JDBCBlob                  JDBCType = 2004
	JDBCTimestampWithTimezone JDBCType = 2014
)
