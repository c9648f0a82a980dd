package cases

import (
	"fmt"
	"maps"
	"strings"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
)

// Config is a connector's config as JSON gives it. A nil value removes its key.
type Config map[string]any

// Endpoints is all in a config that is not the case's to choose.
type Endpoints struct {
	Kafka, Host, User, Password string
	Port, ServerID              int
}

// ConnectorConfig returns the config that one side is given.
func (c *Case) ConnectorConfig(side string, at Endpoints) Config {
	config := Config{
		"connector.class":                                 "io.debezium.connector.mysql.MySqlConnector",
		"topic.prefix":                                    c.Name,
		"poll.interval.ms":                                "50",
		"schema.history.internal.kafka.topic":             "history." + c.Name,
		"schema.history.internal.kafka.bootstrap.servers": "{{kafka}}",
	}
	maps.Copy(config, c.Config)
	maps.Copy(config, map[string]Config{capture.Java: c.JavaConfig, capture.Millrace: c.MillraceConfig}[side])
	c.fillDefaults(config, side)
	maps.Copy(config, Config{
		"database.hostname": at.Host, "database.port": fmt.Sprint(at.Port), "database.server.id": fmt.Sprint(at.ServerID),
		"database.user": at.User, "database.password": at.Password,
	})
	for key, value := range config {
		if text, ok := value.(string); ok {
			config[key] = strings.ReplaceAll(text, "{{kafka}}", at.Kafka) + sentinelEntry(key)
		} else if value == nil {
			delete(config, key)
		}
	}
	return config
}

// sentinelEntry returns what an include list needs at its end to capture the sentinel.
func sentinelEntry(key string) string {
	switch strings.Replace(key, "whitelist", "include.list", 1) {
	case "database.include.list":
		return ",compat"
	case "table.include.list":
		return `,compat\.sentinel`
	case "column.include.list":
		return `,compat\.sentinel\.id`
	default:
		return ""
	}
}

// Setting returns the text of one of the settings that Debezium is given, or "".
func (c *Case) Setting(key string) string {
	if value, ok := c.ConnectorConfig(capture.Java, Endpoints{})[key]; ok {
		return fmt.Sprint(value)
	}
	return ""
}
