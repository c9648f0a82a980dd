package transforms

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// rows adds records that mostly have fields.
func (g *generator) rows() {
	if g.OneIn(12) {
		g.records(g.Primitive())
	} else {
		g.records(g.Struct(2))
	}
}

func (g *generator) partStep(name string, settings ...string) {
	g.step(kafkaPackage+name+g.suffix, append(settings, smt.ReplaceNullsKey, g.flag())...)
}

func (g *generator) cast() {
	g.After1970, g.Texts = true, []string{"TRUE", "false", "12", "-7", "+5", "300", "1.5", " 2e3 ", "9999999999", "a"}
	// Java fails on a default that cannot be cast, or wraps it. It also tests only a decimal's low 64 bits for zero.
	targetFor := func(schema *connect.Schema) string {
		to := randomdata.Pick(g.Source, connect.TypeInt8, connect.TypeInt16, connect.TypeInt32, connect.TypeInt64, connect.TypeInt64,
			connect.TypeFloat32, connect.TypeFloat64, connect.TypeBoolean, connect.TypeString, connect.TypeString)
		if schema.Name == connect.LogicalDecimal && to == connect.TypeBoolean {
			to = connect.TypeFloat64
		}
		cast, err := smttest.NewChain(g.t, builtIn, smttest.Step(kafkaPackage+"Cast$Value", connect.Props{"spec": to.String()}))
		smttest.Check(g.t, err)
		if _, _, err := cast.Apply(&connect.Arena{}, connect.Record{ValueSchema: schema, Value: schema.Default}); err != nil {
			schema.Default = connect.Value{}
		}
		return g.pick(to.String(), strings.ToLower(to.String()))
	}
	if g.OneIn(4) {
		schema := g.Primitive()
		schema.Name = g.pick("", "shop.Id")
		spec := targetFor(schema)
		g.records(schema)
		g.partStep("Cast", "spec", spec)
		return
	}
	g.subject = g.Struct(2)
	spec := g.some(g.fields()...)
	for i, name := range spec {
		schema := g.Primitive()
		if at := g.subject.FieldIndex(name); at != smt.Absent {
			schema = g.subject.Fields[at].Schema
		}
		spec[i] += ":" + targetFor(schema)
	}
	g.records(g.subject)
	g.partStep("Cast", "spec", strings.Join(spec, ", "))
}

func (g *generator) extractField() {
	g.rows()
	path := g.pick(g.fields()...)
	if i := g.subject.FieldIndex(path); i != smt.Absent && len(g.subject.Fields[i].Schema.Fields) > 0 {
		path += g.pick(".%", ".`%`", ".%.id")
		path = strings.Replace(path, "%", g.subject.Fields[i].Schema.Fields[0].Name, 1)
	}
	g.partStep("ExtractField", "field", path, "field.syntax.version", g.pick(unset, "V2", "v2"))
}

func (g *generator) flatten() {
	g.rows()
	g.step(kafkaPackage+"Flatten"+g.suffix, "delimiter", g.pick(unset, "_", "::"))
}

func (g *generator) headerFrom() {
	g.rows()
	fields := g.some(g.fields()...)
	g.partStep("HeaderFrom", "fields", strings.Join(fields, ","), "headers", strings.Join([]string{"h1", "new", "new"}[:len(fields)], ","),
		"operation", g.pick("move", "copy"))
}

func (g *generator) hoistField() {
	g.records(g.Schema(1))
	g.step(kafkaPackage+"HoistField"+g.suffix, "field", "line")
}

func (g *generator) insertField() {
	g.rows()
	settings := []string{"static.value", g.pick("", "fixed", "12")}
	for _, kind := range g.some("topic", "partition", "offset", "timestamp", "static") {
		name := kind
		if g.OneIn(10) {
			name = "id"
		}
		settings = append(settings, kind+".field", name+g.pick("", "?", "!"))
	}
	g.partStep("InsertField", settings...)
}

func (g *generator) maskField() {
	g.rows()
	fields := slices.DeleteFunc(g.fields(), func(name string) bool {
		i := g.subject.FieldIndex(name)
		return i != smt.Absent && g.subject.Fields[i].Schema.Name == connect.LogicalDecimal
	})
	g.partStep("MaskField", "fields", g.list(append(fields, "other")...), "replacement", g.pick(unset, unset, "***", "-1", "300.9", "1e11"))
}

func (g *generator) replaceField() {
	g.rows()
	var renames []string
	for _, name := range g.some(g.fields()...) {
		renames = append(renames, name+":new_"+name)
	}
	if names := g.fields(); g.OneIn(5) && len(g.subject.Fields) > 1 {
		g.partStep("ReplaceField", "renames", names[0]+":"+names[1]+","+names[1]+":"+names[0])
		return
	}
	g.partStep("ReplaceField", "renames", g.pick(unset, strings.Join(renames, ",")),
		"include", g.pick(unset, unset, g.list(g.fields()...)), "exclude", g.pick(unset, g.list(g.fields()...)))
}

func (g *generator) setSchemaMetadata() {
	g.rows()
	g.partStep("SetSchemaMetadata", "schema.name", g.pick(unset, "new.Name", "Other"), "schema.version", g.pick(unset, "1", "42"))
}

func (g *generator) timestampConverter() {
	formats := [][]string{
		{"yyyy-MM-dd", "2024-02-29", "1969-12-31 and more", "1600-03-01", "2023-12"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-03-10T02:30:00.123+08:00", "1970-01-01T00:00:00.500Z"},
		{"EEE, d MMM yyyy hh:mm a Z", "Tue, 3 Jun 2008 11:05 PM -0700", "Monday, 1 January 2001 12:00 am GMT"},
		{"yyyyMMddHHmmss", "20240102030405", "19991231235959"},
		{"HH:mm", "23:59", "7:5"},
	}
	format := randomdata.Pick(g.Source, formats...)
	// Java drops what is finer than a millisecond, and rounds a time before 1970 up.
	g.Texts, g.After1970, g.Integers = format[1:], true, []int64{0, -9e9, -1e9, 2e9, 1_700_000_123e6, 1_700_000_000_123e6}
	precision := g.pick(unset, unset, "seconds", "microseconds", "nanoseconds")
	schema := g.Schema(0)
	if !g.OneIn(4) {
		schema = g.Qualify(&connect.Schema{Type: randomdata.Pick(g.Source, connect.TypeString, connect.TypeInt64)})
	}
	if g.OneIn(4) {
		schema = g.Logical()
	}
	field := unset
	if !g.OneIn(4) {
		row := g.Struct(1)
		row.Fields[0].Schema, field, schema = schema, g.pick(row.Fields[0].Name, row.Fields[0].Name, "missing"), row
	}
	g.records(schema)
	for range 1 + g.IntN(2) {
		target := g.pick("string", "string", "unix", "Date", "Time", "Timestamp")
		g.partStep("TimestampConverter", "field", field, "format", g.pick(format[0], format[0], format[0], unset),
			"target.type", target, "unix.precision", precision)
	}
}

func (g *generator) valueToKey() {
	g.suffix = "$Value"
	g.rows()
	g.step(kafkaPackage+"ValueToKey", "fields", g.list(g.fields()...), smt.ReplaceNullsKey, g.flag())
}

func (g *generator) headersAndRouters() {
	g.rows()
	g.headerOrTopicStep()
}

func (g *generator) headerOrTopicStep() {
	switch g.IntN(5) {
	case 0:
		g.step(kafkaPackage+"DropHeaders", "headers", g.list("h1", "h2", "none"))
	case 1:
		g.step(kafkaPackage+"InsertHeader", "header", g.pick("h1", "new"),
			"value.literal", g.pick("", "text", "7", "-300", "1.5", "true", "2024-02-29", "5000000000"))
	case 2:
		g.step(kafkaPackage + "Filter")
	case 3:
		g.step(kafkaPackage+"RegexRouter", "regex", g.pick(`(\w+)\.shop\.(?<table>.*?)(?:_\d+)?`, `(?<=x)(.*)(?<table>.)`), "replacement", g.pick("$1_x", "${table}"))
	default:
		g.step(kafkaPackage+"TimestampRouter", "topic.format", g.pick(unset, "${timestamp}.${topic}.${timestamp}", "$1"),
			"timestamp.format", g.pick(unset, "YYYY-ww", "yyyy-MM-dd'T'HH", "MMM"))
	}
}

// furtherStep adds a transform that takes whatever the chain has made so far.
func (g *generator) furtherStep() {
	fresh := "step" + strconv.Itoa(len(g.ask.Plugins))
	switch name := g.pick(randomdata.FieldNames...); g.IntN(6) {
	case 0:
		g.partStep("InsertField", "topic.field", fresh)
	case 1:
		g.partStep("ReplaceField", "renames", name+":"+fresh, "exclude", g.pick(randomdata.FieldNames...))
	case 2:
		g.step(kafkaPackage+"HoistField"+g.suffix, "field", fresh)
	case 3:
		// A null struct gives null leaves, which Java's second Flatten would replace.
		if !slices.ContainsFunc(g.ask.Plugins, func(p javatest.Plugin) bool { return strings.Contains(p.Class, "Flatten") }) {
			g.step(kafkaPackage+"Flatten"+g.suffix, "delimiter", "/")
		}
	default:
		g.headerOrTopicStep()
	}
}
