import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.*;
import java.math.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.regex.*;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.header.*;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.*;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/** Answers each question of a golden file with Java's own classes: Oracle QUESTIONS ANSWERS RECORDS. */
public class Oracle {
    static final ObjectMapper JSON = new ObjectMapper();
    static final String FAILED = "FAILED", BASE64 = "base64:";
    static final JsonConverter EXACT = new JsonConverter();

    public static void main(String[] args) throws Exception {
        EXACT.configure(Map.of("replace.null.with.default", "false"), false);
        Path questions = Path.of(args[0]);
        List<String> lines = new ArrayList<>();
        for (String line : Files.readAllLines(questions)) {
            JsonNode ask = JSON.readTree(line).get("ask");
            List<String> answers = new ArrayList<>();
            if (ask.get("op").asText().equals("transform")) {
                transform(ask, ask.has("fixtures") ? ask.get("fixtures") : JSON.readTree(Path.of(args[2]).toFile()), answers);
            } else {
                ask.get("inputs").forEach(input -> answers.add(attempt(() -> answer(ask, input.asText()))));
            }
            lines.add(JSON.writeValueAsString(answers));
        }
        Files.write(Path.of(args[1]), lines);
    }

    static String attempt(Callable<String> work) {
        try {
            return work.call();
        } catch (Exception e) {
            return FAILED;
        }
    }

    static String answer(JsonNode ask, String input) throws Exception {
        String[] words = input.split(" ");
        return switch (ask.get("op").asText()) {
            case "regex" -> regex(ask, input, 0);
            case "regexFold" -> regex(ask, input, Pattern.CASE_INSENSITIVE);
            case "double" -> Double.toString(Double.parseDouble(input));
            case "float" -> Float.toString(Float.parseFloat(input));
            case "decimal" -> new BigDecimal(new BigInteger(words[0]), Integer.parseInt(words[1]))
                    + " " + HexFormat.of().formatHex(new BigInteger(words[0]).toByteArray());
            case "date" -> utc(ask).format(new java.util.Date(Long.parseLong(input)));
            case "parseDate" -> Long.toString(utc(ask).parse(input).getTime());
            case "hashMap" -> hashMapOrder(words);
            case "convert" -> convert(ask.get("plugins"), input);
            default -> throw new AssertionError("unknown op in " + ask);
        };
    }

    static String regex(JsonNode ask, String input, int flags) {
        Matcher matcher = Pattern.compile(ask.path("pattern").asText(), flags).matcher(input);
        return matcher.matches() + " " + matcher.replaceFirst(ask.path("replacement").asText());
    }

    static java.text.SimpleDateFormat utc(JsonNode ask) {
        var format = new java.text.SimpleDateFormat(ask.get("pattern").asText(), Locale.US);
        // The settings under which Java alters no date.
        var calendar = new GregorianCalendar(TimeZone.getTimeZone("UTC"), Locale.US);
        calendar.setGregorianChange(new java.util.Date(Long.MIN_VALUE));
        calendar.setLenient(false);
        format.setCalendar(calendar);
        return format;
    }

    static String hashMapOrder(String[] keys) {
        Map<String, String> map = new HashMap<>();
        for (String key : keys) map.put(key, key);
        return String.join(" ", map.keySet());
    }

    static Object instance(JsonNode plugin) throws Exception {
        return Class.forName(plugin.get("class").asText()).getConstructor().newInstance();
    }

    /** Where a question leaves one of these unset, Millrace's default meets Java's lossless value. */
    static final Map<String, String> LOSSLESS = Map.of("replace.null.with.default", "false",
            "table.json.payload.null.behavior", "optional_bytes", "table.json.payload.empty.array.behavior", "optional_string");

    static Map<String, String> config(JsonNode plugin) {
        Map<String, String> config = new HashMap<>(LOSSLESS);
        if (plugin.has("config")) config.putAll(JSON.convertValue(plugin.get("config"), new TypeReference<Map<String, String>>() {}));
        return config;
    }

    static HeaderConverter converter(JsonNode plugin) throws Exception {
        HeaderConverter converter = (HeaderConverter) instance(plugin);
        Map<String, String> config = config(plugin);
        config.put("converter.type", "value");
        converter.configure(config);
        if (config.containsKey("delegate.converter.type")) ((Converter) converter).configure(config, false);
        return converter;
    }

    /** Reads input with the first converter, and writes it with the second. */
    static String convert(JsonNode plugins, String input) throws Exception {
        byte[] data = input.equals("NULL") ? null : input.startsWith(BASE64)
                ? Base64.getDecoder().decode(input.substring(BASE64.length())) : input.getBytes(StandardCharsets.UTF_8);
        SchemaAndValue read = Objects.requireNonNullElse(converter(plugins.get(0)).toConnectHeader("t", "h", data), SchemaAndValue.NULL);
        return text(converter(plugins.get(1)).fromConnectHeader("t", "h", read.schema(), read.value()))
                .replaceAll("\\[B@\\p{XDigit}+", "[B@address");
    }

    static String text(byte[] data) {
        if (data == null) return "NULL";
        String text = new String(data, StandardCharsets.UTF_8);
        return Arrays.equals(data, text.getBytes(StandardCharsets.UTF_8)) ? text : BASE64 + Base64.getEncoder().encodeToString(data);
    }

    @SuppressWarnings("rawtypes")
    record Step(Transformation transform, Predicate predicate, boolean negate) {
        @SuppressWarnings("unchecked")
        ConnectRecord<?> apply(ConnectRecord<?> r) {
            return predicate == null || predicate.test(r) != negate ? transform.apply(r) : r;
        }
    }

    static <T extends org.apache.kafka.common.Configurable> T configured(Class<T> type, JsonNode plugin) throws Exception {
        if (plugin == null) return null;
        T instance = type.cast(instance(plugin));
        instance.configure(config(plugin));
        return instance;
    }

    /** Passes the named records through a chain. A schema is written out where it first appears. */
    static void transform(JsonNode ask, JsonNode fixtures, List<String> answers) throws Exception {
        List<Step> chain = new ArrayList<>();
        for (JsonNode plugin : ask.get("plugins")) {
            try {
                chain.add(new Step(configured(Transformation.class, plugin), configured(Predicate.class, plugin.get("predicate")), plugin.has("negate")));
            } catch (RuntimeException e) {
                answers.add(FAILED);
                return;
            }
        }
        Describer describer = new Describer(new ArrayList<>(), ask.has("ordered"));
        Headers previous = null;
        for (JsonNode name : ask.get("inputs")) {
            JsonNode fixture = fixtures.get("records").get(name.asText());
            // Debezium's source gives a tombstone the very header list of its delete.
            ConnectRecord<?> input = record(fixtures.get("schemas"), fixture, fixture.has("sharesHeaders") ? previous : new ConnectHeaders());
            previous = input.headers();
            answers.add(attempt(() -> {
                ConnectRecord<?> r = input;
                for (Step step : chain) r = r == null ? null : step.apply(r);
                return r == null ? "dropped" : describer.record(r);
            }));
        }
    }

    /** A record with an offset is a sink's. */
    static ConnectRecord<?> record(JsonNode schemas, JsonNode record, Headers headers) throws Exception {
        SchemaAndValue key = datum(schemas, record.path("key")), value = datum(schemas, record.path("value"));
        for (JsonNode header : record.path("headers")) headers.add(header.get("name").asText(), datum(schemas, header));
        String topic = record.get("topic").asText();
        Integer partition = record.has("partition") ? record.get("partition").asInt() : null;
        Long timestamp = record.has("timestamp") ? record.get("timestamp").asLong() : null;
        if (record.has("offset")) {
            return new SinkRecord(topic, partition, key.schema(), key.value(), value.schema(), value.value(),
                    record.get("offset").asLong(), timestamp, TimestampType.CREATE_TIME, headers);
        }
        return new SourceRecord(null, null, topic, partition, key.schema(), key.value(), value.schema(), value.value(), timestamp, headers);
    }

    static SchemaAndValue datum(JsonNode schemas, JsonNode datum) throws Exception {
        if (datum.isMissingNode()) return SchemaAndValue.NULL;
        JsonNode schema = schemas.get(datum.path("schema").asText());
        if (schema != null && datum.get("payload").isNull()) return new SchemaAndValue(EXACT.asConnectSchema(schema), null);
        String envelope = "{\"schema\":" + schema + ",\"payload\":" + datum.get("payload") + "}";
        SchemaAndValue read = EXACT.toConnectData("t", envelope.getBytes(StandardCharsets.UTF_8));
        return new SchemaAndValue(read.schema(), withBuffers(read.value()));
    }

    /** Debezium holds binary columns in buffers, which unlike arrays have a hash code and equality. */
    static Object withBuffers(Object value) {
        if (value instanceof byte[] bytes) return ByteBuffer.wrap(bytes);
        if (value instanceof List<?> list) return list.stream().map(Oracle::withBuffers).toList();
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new HashMap<>();
            map.forEach((k, v) -> copy.put(k, withBuffers(v)));
            return copy;
        }
        if (value instanceof Struct struct) {
            for (Field field : struct.schema().fields()) {
                Object member = struct.getWithoutDefault(field.name());
                if (member != null && !"io.debezium.data.Bits".equals(field.schema().name())) struct.put(field, withBuffers(member));
            }
        }
        return value;
    }

    record Describer(List<String> schemas, boolean ordered) {
        String record(ConnectRecord<?> r) {
            // Each part is written before any is numbered, so that a failure leaves no trace.
            List<String> parts = new ArrayList<>(List.of(json(r.keySchema(), r.key()), json(r.valueSchema(), r.value())));
            for (Header header : r.headers()) parts.add(json(header.schema(), header.value()));
            Iterator<String> next = parts.stream().map(this::shorten).toList().iterator();
            String text = r.topic() + (r.kafkaPartition() == null ? "" : " partition=" + r.kafkaPartition())
                    + (r.timestamp() == null ? "" : " timestamp=" + r.timestamp()) + " key=" + next.next() + " value=" + next.next();
            for (Header header : r.headers()) text += " " + header.key() + "=" + next.next();
            return text;
        }

        String json(Schema schema, Object value) {
            return text(EXACT.fromConnectData("t", schema, ordered ? value : sorted(value)));
        }

        String shorten(String text) {
            int end = text.indexOf(",\"payload\":");
            if (end < 0) return text;
            int seen = schemas.indexOf(text.substring(0, end));
            if (seen < 0) schemas.add(text.substring(0, end));
            return seen < 0 ? text : "{#" + seen + text.substring(end);
        }
    }

    static Object sorted(Object value) {
        if (value instanceof List<?> list) return list.stream().map(Oracle::sorted).toList();
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new TreeMap<>(Comparator.comparing(String::valueOf));
            map.forEach((k, v) -> copy.put(k, sorted(v)));
            return copy;
        }
        if (!(value instanceof Struct struct)) return value;
        Struct copy = new Struct(struct.schema());
        for (Field field : struct.schema().fields()) {
            Object member = struct.getWithoutDefault(field.name());
            if (member != null) copy.put(field, sorted(member));
        }
        return copy;
    }
}
