import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import java.util.jar.JarFile;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/** Prints "SCOPE NAME" for each setting that the jars on the class path define. */
public class Settings {
    static final TreeSet<String> found = new TreeSet<>();

    public static void main(String[] args) throws Exception {
        for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
            if (!new File(path).getName().matches("(debezium-(?!ddl)|connect-|kafka-clients|mysql-connector).*\\.jar")) continue;
            try (JarFile jar = new JarFile(path)) {
                for (var entry : Collections.list(jar.entries())) {
                    String name = entry.getName().replace('/', '.').replaceFirst("\\.class$", "");
                    if (!entry.getName().endsWith(".class") || !name.matches("io\\.debezium\\..*|org\\.apache\\.kafka\\.(connect\\..*|.*Config)|.*\\.PropertyKey")) continue;
                    try {
                        read(Class.forName(name, false, Settings.class.getClassLoader()));
                    } catch (ReflectiveOperationException | LinkageError | RuntimeException needsMore) {
                        // It is abstract, or needs a jar that no connector here uses.
                    }
                }
            }
        }
        found.forEach(line -> System.out.println("setting " + line));
    }

    static void read(Class<?> c) throws ReflectiveOperationException {
        String name = c.getName();
        if (name.endsWith(".PropertyKey")) {
            for (Object key : c.getEnumConstants()) add("driver", List.of(call(key, "getKeyName")));
        } else if (Transformation.class.isAssignableFrom(c) || Predicate.class.isAssignableFrom(c)) {
            String scope = name.replaceAll(".*\\.|\\$.*", "");
            addConstants(scope, c);
            add(scope, ((ConfigDef) call(c.getConstructor().newInstance(), "config")).names());
        } else if (Converter.class.isAssignableFrom(c) && name.startsWith("org.apache.")) {
            add("converter", ((ConfigDef) call(c.getConstructor().newInstance(), "config")).names());
        } else if (name.matches(".*\\.(Producer|Consumer|AdminClient)Config")) {
            addConstants("client", c);
        } else if (name.endsWith(".TopicConfig") || name.endsWith(".DistributedConfig")) {
            String scope = name.endsWith(".TopicConfig") ? "topic" : "worker";
            for (Field field : c.getFields()) if (field.getName().endsWith("_CONFIG")) add(scope, List.of(field.get(null)));
        } else if (name.matches(".*\\.runtime\\.(Source|Sink)ConnectorConfig")) {
            add("connect", ((ConfigDef) c.getMethod("configDef").invoke(null)).names());
        } else if (name.startsWith("io.debezium.") && !name.matches(".*\\.(transforms|embedded|converters)\\..*|.*JdbcConfiguration.*")) {
            addConstants("debezium", c);
        }
    }

    static void addConstants(String scope, Class<?> c) throws ReflectiveOperationException {
        for (Field field : c.getDeclaredFields()) {
            boolean isDebeziums = field.getType().getName().equals("io.debezium.config.Field");
            if (!Modifier.isStatic(field.getModifiers()) || !isDebeziums && (field.getType() != ConfigDef.class || scope.equals("debezium"))) continue;
            field.setAccessible(true);
            Object value = field.get(null);
            add(scope, isDebeziums ? List.of(call(value, "name")) : ((ConfigDef) value).names());
            for (var method : value.getClass().getMethods()) {
                if (method.getName().equals("deprecatedAliases") && method.invoke(value) instanceof Collection<?> aliases) add(scope, aliases);
            }
        }
    }

    static Object call(Object on, String method) throws ReflectiveOperationException {
        return on.getClass().getMethod(method).invoke(on);
    }

    static void add(String scope, Collection<?> names) {
        for (Object name : names) if (!name.toString().contains("(")) found.add(scope + " " + name); // Some are patterns.
    }
}
