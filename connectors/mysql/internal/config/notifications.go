package config

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Notifications says where a snapshot's steps are announced.
type Notifications struct {
	// Topic is "" for none.
	Topic string
	Log   bool
}

func (n *Notifications) define(d *connect.ConfigDef) {
	const channelsKey, topicKey = "notification.enabled.channels", "notification.sink.topic.name"
	var channels []string
	var topic string
	d.List(&channels, channelsKey, "Where the steps of a snapshot are reported: sink (a topic) or log.")
	connect.Parsed(d, &topic, topicKey, "Topic of notifications.", parseTopicPart)
	d.Rule(func() {
		for _, channel := range channels {
			switch strings.ToLower(channel) {
			case "sink":
				n.Topic = topic
				if topic == "" {
					d.Reject(topicKey, "is needed, since "+channelsKey+" has sink")
				}
			case "log":
				n.Log = true
			case "jmx":
			default:
				d.Reject(channelsKey, "the channel "+channel+" is not supported by Millrace; use sink or log")
			}
		}
	})
}
