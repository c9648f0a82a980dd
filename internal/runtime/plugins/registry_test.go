package plugins

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestPluginsAnswerToTheirNames(t *testing.T) {
	source := connect.SourcePlugin{PluginInfo: connect.PluginInfo{Class: "a.MySqlConnector", Aliases: []string{"old.Binlog"}}}
	registry, err := New(source,
		connect.TransformPlugin{PluginInfo: connect.PluginInfo{Class: "a.Filter"}}, connect.TransformPlugin{PluginInfo: connect.PluginInfo{Class: "b.Filter"}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a.MySqlConnector ": "a.MySqlConnector", "mysql": "a.MySqlConnector", "Binlog": "a.MySqlConnector", "b.Filter": "b.Filter",
		"Filter": "give one of a.Filter, b.Filter", "c.Filter": "no such plugin", "": "no such plugin",
	} {
		if plugin, err := registry.Find(name); err == nil && plugin.Info().Class != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", name, plugin, err, want)
		}
	}
	if _, err := registry.Find("mysql", Sink); err == nil {
		t.Error("a source passes for a sink")
	}
	if _, err := New(source, connect.SinkPlugin{PluginInfo: connect.PluginInfo{Class: "old.Binlog"}}); err == nil {
		t.Error("two plugins share a class")
	}
}
