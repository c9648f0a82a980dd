package compare

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// message is a record as it is in Kafka, except that Avro has been turned into JSON.
type message struct {
	topic      string
	key, value content
	headers    []kafka.Header
}

// content is a key or a value. Its payload is nil for Kafka's null.
type content struct {
	// schema is shared by all messages that have the same one. It is zero for none.
	schema  unique.Handle[string]
	payload []byte
}

// contentOf copies data, and takes the schema out of JsonConverter's envelope.
func contentOf(data []byte) content {
	rest, hasSchema := bytes.CutPrefix(data, []byte(`{"schema":`))
	schema, payload, hasPayload := bytes.Cut(rest, []byte(`,"payload":`))
	if !hasSchema || !hasPayload || !bytes.HasSuffix(payload, []byte("}")) {
		return content{payload: bytes.Clone(data)}
	}
	return content{unique.Make(string(schema)), bytes.Clone(payload[:len(payload)-1])}
}

func (m *message) size() int {
	const overhead = 64
	size := overhead + len(m.key.payload) + len(m.value.payload)
	for _, header := range m.headers {
		size += overhead + len(header.Value)
	}
	return size
}

// visitor gets a field's path, such as value.after.price, and its value as JSON. Both are valid only during the call.
type visitor func(path, text []byte)

// fieldReader takes messages apart. One goroutine at a time may use it.
type fieldReader struct {
	// older means that the live connector is an earlier Debezium, whose envelope has other fields and schemas.
	older bool

	seed       maphash.Seed
	decoder    *jsoncodec.Decoder
	arena      connect.Arena
	path, text []byte
	schemaSums connect.PlanCache[unique.Handle[string], uint64]
}

func newFieldReader(older bool) *fieldReader {
	return &fieldReader{older: older, seed: maphash.MakeSeed(), decoder: jsoncodec.NewDecoder(jsoncodec.Options{})}
}

// fields visits all but the schemas.
func (r *fieldReader) fields(m *message, visit visitor) {
	r.walkData("key", m.key.payload, visit)
	r.walkData("value", m.value.payload, visit)
	for _, header := range m.headers {
		r.walkData("header."+header.Key, header.Value, visit)
	}
}

func (r *fieldReader) walkData(name string, data []byte, visit visitor) {
	r.path = append(r.path[:0], name...)
	if data == nil {
		visit(r.path, []byte("no data"))
		return
	}
	defer r.arena.Reset()
	if bytes.HasPrefix(data, []byte("{")) || bytes.HasPrefix(data, []byte("[")) {
		if v, err := r.decoder.Decode(&r.arena, nil, data); err == nil {
			r.walk(v, visit)
			return
		}
	}
	visit(r.path, data)
}

func (r *fieldReader) walk(v connect.Value, visit visitor) {
	parent := len(r.path)
	isContainer := v.Type() == connect.TypeMap || v.Type() == connect.TypeArray
	switch {
	case !isContainer || len(v.Elements()) == 0:
		r.text = appendLeaf(r.text[:0], v)
		visit(r.path, r.text)
	case v.Type() == connect.TypeMap:
		for pair := range slices.Chunk(v.Elements(), 2) {
			r.path = append(append(r.path[:parent], '.'), pair[0].Text()...)
			r.walk(pair[1], visit)
		}
	default:
		for i, element := range v.Elements() {
			r.path = append(strconv.AppendInt(append(r.path[:parent], '['), int64(i), 10), ']')
			r.walk(element, visit)
		}
	}
	r.path = r.path[:parent]
}

func appendLeaf(dst []byte, v connect.Value) []byte {
	switch typ := v.Type(); {
	case typ == connect.TypeString:
		return jsoncodec.AppendString(dst, v.Text())
	case typ == connect.TypeMap:
		return append(dst, "{}"...)
	case typ == connect.TypeArray:
		return append(dst, "[]"...)
	case !typ.IsInteger() && !typ.IsFloat():
		return append(dst, v.String()...)
	case v.Literal() != "":
		return append(dst, shortestFloat(v.Literal())...)
	case typ.IsFloat():
		return strconv.AppendFloat(dst, v.Float(), 'E', -1, 64)
	}
	return strconv.AppendInt(dst, v.Int(), 10)
}

// shortestFloat drops the needless digits that Java prints in some large floats before JDK 19, as in 2.68850004E11 for 2.6885E11.
// It does so only if every digit is that of a float32 or a float64, so that it never makes two other numbers equal.
func shortestFloat(literal string) string {
	digits, exponent, isScientific := strings.Cut(literal, "E")
	_, fraction, _ := strings.Cut(digits, ".")
	if !isScientific || strings.HasPrefix(exponent, "-") {
		return literal
	}
	for _, size := range [...]struct{ bits, fractionDigits int }{{32, 8}, {64, 17}} {
		n, err := strconv.ParseFloat(literal, size.bits)
		isExact := err == nil && len(fraction) <= size.fractionDigits && strings.HasPrefix(strconv.FormatFloat(n, 'E', len(fraction), size.bits), digits+"E")
		if isExact {
			return strconv.FormatFloat(n, 'E', -1, size.bits)
		}
	}
	return literal
}

// schemaFields visits the members of a schema. Of an older Debezium's, only those that describe the table's columns count.
func (r *fieldReader) schemaFields(name string, schema unique.Handle[string], visit visitor) {
	if schema == (unique.Handle[string]{}) {
		return
	}
	isEnvelope := strings.Contains(schema.Value(), debezium.EnvelopeSuffix+`"`)
	isSchemaChange := strings.Contains(schema.Value(), debezium.SchemaChangeSuffix+`"`)
	r.walkData(name, []byte(schema.Value()), func(path, text []byte) {
		member := string(path[len(name):])
		isOfRow := strings.HasPrefix(member, ".fields[0]") || strings.HasPrefix(member, ".fields[1]")
		switch {
		case !r.older:
			visit(path, text)
		case isSchemaChange, isEnvelope && !isOfRow:
		case string(text) == `"int8"`:
			visit(path, []byte(`"int16"`))
		default:
			visit(path, text)
		}
	})
}

func (r *fieldReader) hash(path, text []byte) uint64 {
	return maphash.Comparable(r.seed, [2]uint64{maphash.Bytes(r.seed, path), maphash.Bytes(r.seed, text)})
}

// paths is a set of fields' paths.
type paths map[string]bool

// summary is all that matching needs of a message.
type summary struct {
	// digest covers the topic and every field, in any order. Of a field that differs between runs, it covers only that it is there.
	// key covers the topic and the key's fields, and place the change's position in the binlog, if the message has that.
	digest, key, place uint64
	// run is the live task's runId, which changes when it restarts. It is 0 if the message has none.
	run uint64
	// server is the name of the connector's server, if the message has it.
	server       string
	fromSnapshot bool
}

func (r *fieldReader) summarize(m *message, volatile paths) (s summary) {
	s.key = maphash.String(r.seed, m.topic)
	for i, schema := range [...]unique.Handle[string]{m.key.schema, m.value.schema} {
		sum, _ := r.schemaSums.Get(schema, func(unique.Handle[string]) (sum uint64, _ error) {
			r.schemaFields("", schema, func(path, text []byte) { sum += r.hash(path, text) })
			return sum, nil
		})
		s.digest += r.hash([]byte{byte(i)}, binary.BigEndian.AppendUint64(nil, sum))
	}
	s.digest += s.key
	r.fields(m, func(path, text []byte) {
		r.note(&s, path, text)
		if r.older && (volatile[string(path)] || string(text) == "null") { // Later releases have added such fields.
			return
		}
		if volatile[string(path)] {
			text = nil
		}
		sum := r.hash(path, text)
		s.digest += sum
		if bytes.HasPrefix(path, []byte("key")) {
			s.key += sum
		}
	})
	return s
}

// note knows the fields under the names that they have in an envelope, and after ExtractNewRecordState has added them.
func (r *fieldReader) note(s *summary, path, text []byte) {
	word := bytes.Trim(text, `"`)
	switch string(path) {
	case "header." + runHeader:
		s.run = r.hash(nil, text)
	case "header." + contextHeaders + "connectorLogicalName", "value.source.name":
		s.server = string(word)
	case "value.source.file", "value.source.pos", "value.source.row", "value.__source_pos", "value.__pos":
		s.place += r.hash(path, text)
	case "value.source.snapshot", "value.__source_snapshot", "value.__snapshot", "header.__source_snapshot":
		s.fromSnapshot = s.fromSnapshot || string(word) != "false" && string(word) != "null" && string(word) != "no data"
	case "value.event_count": // A transaction's marker has that transaction's position as its key.
		s.place += r.hash(path, nil)
	case "value.__op", "header.__op":
		s.fromSnapshot = s.fromSnapshot || string(word) == "r"
	}
}
