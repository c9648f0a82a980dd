package config

import (
	"cmp"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Signals says where requests for snapshots come from, besides the REST API.
type Signals struct {
	// Table is database.table, and Topic a Kafka topic. Either is "" if it is not read.
	Table, Topic string
	// Consumer holds Kafka client properties.
	Consumer connect.Props
}

func (s *Signals) define(d *connect.ConfigDef, c *Config) {
	const channelsKey, tableKey, serversKey = "signal.enabled.channels", "signal.data.collection", "signal.kafka.bootstrap.servers"
	var channels []string
	var table, topic, servers string
	d.List(&channels, channelsKey, "Where signals are read from: source (a MySQL table) or kafka (a topic).").Default("source")
	d.String(&table, tableKey, "Table of signals, as database.table. It is captured, and never written to.")
	d.String(&topic, "signal.kafka.topic", "Topic of signals. Default: topic.prefix followed by -signal.")
	d.String(&servers, serversKey, "Brokers of the topic of signals.")
	d.Rule(func() {
		table = unquote(table)
		if table != "" && !strings.Contains(table, ".") {
			d.Reject(tableKey, "expected database.table")
		}
		c.Filter.signalTable = table
		for _, channel := range channels {
			switch strings.ToLower(channel) {
			case "source":
				s.Table = table
			case "kafka":
				s.Topic = cmp.Or(topic, c.Records.Prefix+"-signal")
				s.Consumer = (connect.Props{"bootstrap.servers": servers}).With(d.Props().Under("signal.consumer."))
				if s.Consumer["bootstrap.servers"] == "" {
					d.Reject(serversKey, "is needed, since "+channelsKey+" has kafka")
				}
			case "jmx", "in-process":
			default:
				d.Reject(channelsKey, "the channel "+channel+" is not supported by Millrace; use source, kafka or the task's REST route")
			}
		}
	})
}

func unquote(name string) string { return strings.NewReplacer("`", "", `"`, "").Replace(name) }
