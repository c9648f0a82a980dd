package workerconfig

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest"
)

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

// debeziumVariables are the settings that Debezium's image takes without the CONNECT_ prefix.
var debeziumVariables = map[string]string{
	"BOOTSTRAP_SERVERS":        "bootstrap.servers",
	"GROUP_ID":                 "group.id",
	"CONFIG_STORAGE_TOPIC":     "config.storage.topic",
	"OFFSET_STORAGE_TOPIC":     "offset.storage.topic",
	"STATUS_STORAGE_TOPIC":     "status.storage.topic",
	"KEY_CONVERTER":            "key.converter",
	"VALUE_CONVERTER":          "value.converter",
	"ADVERTISED_HOST_NAME":     "rest.advertised.host.name",
	"ADVERTISED_PORT":          "rest.advertised.port",
	"OFFSET_FLUSH_INTERVAL_MS": "offset.flush.interval.ms",
	"OFFSET_FLUSH_TIMEOUT_MS":  "offset.flush.timeout.ms",
	"SHUTDOWN_TIMEOUT":         "task.shutdown.graceful.timeout.ms",
}

// debeziumDefaults are what Debezium's image gives the settings that Connect requires.
var debeziumDefaults = connect.Props{
	"group.id": "1", "status.storage.topic": "connect-status", "key.converter": jsonConverter, "value.converter": jsonConverter,
	"config.storage.replication.factor": "1", "offset.storage.replication.factor": "1", "status.storage.replication.factor": "1",
}

// checkDebeziumImage refuses variables under which Debezium's image and Millrace would join different groups or write different records.
func checkDebeziumImage(unprefixed, prefixed connect.Props, environment []string) error {
	var problems []error
	// The image ignores the CONNECT_ form of these and uses its own default, which is unlikely to be what their author wants.
	for _, name := range []string{"GROUP_ID", "KEY_CONVERTER", "VALUE_CONVERTER"} {
		key := debeziumVariables[name]
		if given := prefixed.Get(key); unprefixed.Get(key) == "" && given != "" && given != debeziumDefaults[key] {
			problems = append(problems, fmt.Errorf("CONNECT_%s is %s, but without %[1]s Debezium's image uses %[3]s; "+
				"set %[1]s to the value that the cluster has been running with", name, given, debeziumDefaults[key]))
		}
	}
	if slices.ContainsFunc(environment, func(entry string) bool {
		return strings.HasPrefix(entry, "APICURIO_REGISTRY=") && entry != "APICURIO_REGISTRY="
	}) {
		problems = append(problems, errors.New("APICURIO_REGISTRY makes Debezium's image use Apicurio's converters, which Millrace lacks; remove it. "+
			"For Avro, set KEY_CONVERTER and VALUE_CONVERTER to io.confluent.connect.avro.AvroConverter, with the registry's Confluent-compatible URL"))
	}
	return errors.Join(problems...)
}

// variableSpelling turns a variable's name into a key, as Confluent's image does.
var variableSpelling = strings.NewReplacer("___", "-", "__", "_", "_", ".")

// ReadProperties reads a properties file, unless path is empty, and overrides it with the CONNECT_* variables.
func ReadProperties(path string, environment []string) (connect.Props, error) {
	props, unprefixed, prefixed := connect.Props{}, connect.Props{}, connect.Props{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		if key, ok := strings.CutPrefix(name, "CONNECT_"); ok {
			prefixed[variableSpelling.Replace(strings.ToLower(key))] = value
		} else if key, ok := debeziumVariables[name]; ok && value != "" { // Debezium's image takes an empty variable for unset.
			unprefixed[key] = value
		} else if name == "KAFKA_OPTS" {
			for option := range strings.FieldsSeq(value) {
				if loginConfig, ok := strings.CutPrefix(option, "-D"+rest.LoginConfigKey+"="); ok {
					props[rest.LoginConfigKey] = loginConfig
				}
			}
		}
	}
	if path == "" {
		// A name as common as GROUP_ID may mean something else. So such names count only beside CONFIG_STORAGE_TOPIC, which Debezium's image requires.
		if unprefixed.Get("config.storage.topic") != "" {
			return props.With(debeziumDefaults).With(prefixed).With(unprefixed), checkDebeziumImage(unprefixed, prefixed, environment)
		}
		return props.With(prefixed), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the worker's properties: %w", err)
	}
	stored, err := spec.ParseProperties(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a properties file: %w", path, err)
	}
	return props.With(stored).With(prefixed), nil
}

// SingleWorkerProperties returns the properties of a cluster with one worker and one broker.
func SingleWorkerProperties(kafkaAddr, restURL string) connect.Props {
	props := connect.Props{
		"bootstrap.servers": kafkaAddr, "listeners": restURL, "group.id": "millrace-dev",
		"key.converter": jsonConverter, "value.converter": jsonConverter,
		"offset.flush.interval.ms": "1000", "scheduled.rebalance.max.delay.ms": "0",
	}
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"] = "millrace-dev-" + kind
		props[kind+".storage.replication.factor"] = "1"
	}
	return props
}
