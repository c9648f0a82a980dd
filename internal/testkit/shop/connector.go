package shop

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Connector is a body for POST /connectors. Values that its file leaves unquoted stay so.
type Connector struct {
	Name   string         `json:"name"`
	Config map[string]any `json:"config"`
}

// Addresses are the servers that a connector is pointed at. A sink needs no MySQL.
type Addresses struct {
	MySQL *servers.MySQL
	Kafka string
	S3URL string
}

// LoadConnector reads a connector's file, replaces each old text in it with the new one that follows, and changes the
// addresses that it has. It adds no setting.
func LoadConnector(path string, at Addresses, oldNew ...string) (Connector, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Connector{}, err
	}
	var connector Connector
	if err := json.Unmarshal([]byte(strings.NewReplacer(oldNew...).Replace(string(text))), &connector); err != nil {
		return Connector{}, fmt.Errorf("%s: %w", path, err)
	}
	for key := range connector.Config {
		switch {
		case key == "database.hostname":
			connector.Config[key] = at.MySQL.Host
		case key == "database.port":
			connector.Config[key] = strconv.Itoa(at.MySQL.Port)
		case key == "store.url":
			connector.Config[key] = at.S3URL
		case strings.HasSuffix(key, ".bootstrap.servers"):
			connector.Config[key] = at.Kafka
		}
	}
	return connector, nil
}
