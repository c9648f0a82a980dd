package format

import (
	"strings"
	"unicode"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

const (
	confluentPackage = "io.confluent.connect.s3.format."
	aliyunPackage    = "com.aliyun.oss.connect.kafka.format."
)

type kind int

const (
	jsonKind kind = iota + 1
	byteArrayKind
	avroKind
	parquetKind
)

// Config holds the settings of every format.
type Config struct {
	values, keys, headers   kind
	storeKeys, storeHeaders bool

	compression compression
	level       int
	decimals    decimalFormat
	byteArray   byteArrayFormat
	avroCodec   avroCodec
	avroMapping avrodata.Options
	parquet     parquetConfig
}

// Define declares the settings under a vendor's names.
func (c *Config) Define(d *connect.ConfigDef, vendor javaconfig.Vendor) {
	c.defineKinds(d, vendor)
	c.defineCompression(d, vendor)
	connect.Enum(d, &c.decimals, "json.decimal.format", "How JSON holds a Decimal.",
		base64Decimals, numericDecimals).Default("BASE64")
	d.String(&c.byteArray.extension, "format.bytearray.extension", "Extension of ByteArrayFormat's objects.").Default(".bin")
	d.String(&c.byteArray.separator, "format.bytearray.separator", "Text that ByteArrayFormat puts after each record.").
		Default("\n").Untrimmed()
	connect.Enum(d, &c.avroCodec, "avro.codec", "Compression inside Avro objects.",
		avroNull, avroDeflate, avroSnappy, avroBzip2, avroZstandard).Default(string(avroNull))
	d.Bool(&c.avroMapping.Enhanced, "enhanced.avro.schema.support", "Keep Avro's enums and full names.").Default("true")
	d.Bool(&c.avroMapping.ConnectMetaData, "connect.meta.data", "Add connect.* properties to Avro schemas.").Default("true")
	d.Bool(&c.avroMapping.AllowOptionalMapKeys, "allow.optional.map.keys",
		"Write a map with optional string keys as a map, not as a list of pairs.").Default("false")
	codec := c.parquet.define(d, vendor)
	d.Rule(func() {
		codec.UseIf(c.uses(parquetKind))
		extension := c.byteArray.extension
		if c.uses(byteArrayKind) && (strings.ContainsAny(extension, `/\`) || strings.IndexFunc(extension, unicode.IsDigit) == 0) {
			d.Reject("format.bytearray.extension", "cannot hold a slash or start with a digit; try .bin")
		}
	})
}

func (c *Config) defineKinds(d *connect.ConfigDef, vendor javaconfig.Vendor) {
	java, parquet := confluentPackage, "parquet.ParquetFormat"
	if vendor == javaconfig.Aliyun {
		java, parquet = aliyunPackage, "parquet.ParquetAvroFormat"
	}
	kinds := map[string]kind{
		java + "json.JsonFormat": jsonKind, java + "bytearray.ByteArrayFormat": byteArrayKind,
		java + "avro.AvroFormat": avroKind, java + parquet: parquetKind,
	}
	javaclass.Define(d, &c.values, "format.class", "Format of the objects.", kinds).Required()
	d.Bool(&c.storeKeys, "store.kafka.keys", "Also write the keys, to objects of their own.").Default("false")
	keys := javaconfig.DefineDeferred(d, &c.keys, "keys.format.class", "Format of the keys.", javaclass.Parser(kinds))
	keys.Default(java + "avro.AvroFormat")
	d.Bool(&c.storeHeaders, "store.kafka.headers", "Also write the headers, to objects of their own.").Default("false")
	headers := javaconfig.DefineDeferred(d, &c.headers, "headers.format.class", "Format of the headers.", javaclass.Parser(kinds))
	headers.Default(java + "avro.AvroFormat")
	d.Rule(func() {
		keys.UseIf(c.storeKeys)
		headers.UseIf(c.storeHeaders)
		if c.storeHeaders && c.headers == byteArrayKind {
			d.Reject("headers.format.class", "ByteArrayFormat cannot hold headers; use JsonFormat")
		}
	})
}

func (c *Config) defineCompression(d *connect.ConfigDef, vendor javaconfig.Vendor) {
	setting := "s3.compression.type"
	if vendor == javaconfig.Aliyun {
		setting = "oss.compression.type"
		c.level = -1
	} else {
		d.Int(&c.level, "s3.compression.level", "Level of gzip or zstd, or -1 for its default.").Default("-1").Min(-1).Max(9)
	}
	connect.Enum(d, &c.compression, setting, "Compression of JSON and byte-array objects.",
		uncompressed, gzipped, zstandard).Default("none")
	d.Rule(func() {
		// Aliyun's sink ignores the setting where Confluent's refuses it.
		compressed := c.compression == gzipped || c.compression == zstandard
		if compressed && vendor == javaconfig.Confluent && (c.uses(avroKind) || c.uses(parquetKind)) {
			d.Reject(setting, "must be none if values, keys or headers are written as Avro or Parquet; "+
				"use avro.codec or parquet.codec")
		}
	})
}

func (c *Config) uses(k kind) bool {
	return c.values == k || c.storeKeys && c.keys == k || c.storeHeaders && c.headers == k
}

// StoresKeys reports whether there is a [View] of the keys.
func (c *Config) StoresKeys() bool { return c.storeKeys }

// HasLines reports whether values are written one after another, as they are.
func (c *Config) HasLines() bool { return c.values == jsonKind || c.values == byteArrayKind }

// Shortcuts returns the work that the worker may skip for these formats.
func (c *Config) Shortcuts() connect.Shortcuts {
	return connect.Shortcuts{RawJSON: !c.uses(avroKind) && !c.uses(parquetKind), NoHeaders: !c.storeHeaders}
}

func (c *Config) newFormat(k kind) Format {
	switch k {
	case byteArrayKind:
		return c.newStream(c.byteArray)
	case avroKind:
		return newAvro(c.avroCodec, c.avroMapping)
	case parquetKind:
		return &parquetFormat{parquetConfig: c.parquet, mapping: c.avroMapping}
	default:
		return c.newStream(newJSON(c.decimals))
	}
}
