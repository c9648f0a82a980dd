package reference_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

const notice = "<!-- Written by `make reference` from the code. Do not edit. -->\n\n"

// pages returns the text of each file by its name.
func pages(t *testing.T) map[string]string {
	registry, err := plugins.New(builtIn()...)
	check(t, err)
	all := map[string]string{}
	index := "# Settings\n\n| Page | Settings of |\n|---|---|\n"
	add := func(name, title, subject, body string) {
		if all[name] != "" {
			t.Fatalf("two pages are named %s", name)
		}
		all[name] = notice + "# " + title + "\n\n" + body
		index += fmt.Sprintf("| [%s](%s) | %s |\n", title, name, subject)
	}
	add("worker.md", "Worker", "A worker's properties file and `CONNECT_*` variables", table(connect.Describe(&workerconfig.Config{})))
	add("connectors.md", "All connectors", "Every source and sink, in addition to the settings of its class", commonSettings(t, registry))
	for _, plugin := range registry.List(plugins.Source, plugins.Sink) {
		name := shortName(plugin)
		add(name+".md", name, code(plugin.Info().Class), describe(plugin))
	}
	add("transforms.md", "Transforms", "`transforms.ALIAS.*`", sections(registry.List(plugins.Transform)))
	add("predicates.md", "Predicates", "`predicates.ALIAS.*`", sections(registry.List(plugins.Predicate)))
	add("converters.md", "Converters", "`key.converter.*`, `value.converter.*` and `header.converter.*`", sections(registry.List(plugins.Converter)))
	all["README.md"] = notice + index
	return all
}

// commonSettings lists what the worker reads from the config of a source and of a sink.
func commonSettings(t *testing.T, registry *plugins.Registry) string {
	worker := &spec.Worker{Plugins: registry}
	check(t, connect.Parse(worker, connect.Props{"group.id": "g", "key.converter": "JsonConverter", "value.converter": "JsonConverter"}))
	ofWorker := func(class string, extra connect.Props) (keys []connect.KeyInfo) {
		report, err := worker.Validate(extra.With(connect.Props{"connector.class": class}))
		check(t, err)
		plugin, err := registry.Find(class)
		check(t, err)
		for _, setting := range report.Settings {
			if !slices.ContainsFunc(connect.Describe(plugin.Instance()), named(setting.Name)) {
				keys = append(keys, setting.KeyInfo)
			}
		}
		return keys
	}
	chain := connect.Props{"transforms": "ALIAS", "predicates": "ALIAS", "topic.creation.groups": "GROUP"}
	sources, sinks := ofWorker("FileStreamSource", chain), ofWorker("FileStreamSink", chain)
	without := func(keys, others []connect.KeyInfo) []connect.KeyInfo {
		return slices.DeleteFunc(slices.Clone(keys), func(key connect.KeyInfo) bool { return slices.ContainsFunc(others, named(key.Name)) })
	}
	onlySources := without(sources, sinks)
	return table(without(sources, onlySources)) + "\n## Sources\n\n" + table(onlySources) + "\n## Sinks\n\n" + table(without(sinks, sources))
}

func named(name string) func(connect.KeyInfo) bool {
	return func(key connect.KeyInfo) bool { return key.Name == name }
}

func shortName(plugin connect.Plugin) string {
	class := plugin.Info().Class
	return class[strings.LastIndexByte(class, '.')+1:]
}

// sections describes a transform's $Key form together with its $Value form, which has the same settings.
func sections(list []connect.Plugin) string {
	slices.SortStableFunc(list, func(a, b connect.Plugin) int { return strings.Compare(shortName(a), shortName(b)) })
	var parts []string
	for _, plugin := range list {
		name, isValueForm := strings.CutSuffix(shortName(plugin), "$Value")
		text := describe(plugin)
		if isValueForm {
			text = strings.Replace(text, "$Value`", "$Value`. To transform the key instead, end the name with `$Key`", 1)
		}
		if !strings.HasSuffix(name, "$Key") {
			parts = append(parts, "## "+name+"\n\n"+text)
		}
	}
	return strings.Join(parts, "\n")
}

func describe(plugin connect.Plugin) string {
	info := plugin.Info()
	text := escape(info.Doc) + "\n\nClass: " + codes(append([]string{info.Class}, info.Aliases...)) + ".\n"
	if keys := connect.Describe(plugin.Instance()); len(keys) > 0 {
		text += "\n" + table(keys)
	}
	return text
}

func table(keys []connect.KeyInfo) string {
	text := "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n"
	for i, key := range keys {
		if slices.ContainsFunc(keys[:i], named(key.Name)) { // two parts of a plugin may read one setting
			continue
		}
		initial, meaning := "", escape(key.Doc)
		if key.Required {
			initial = "Required"
		} else if key.Default != nil && *key.Default != "" {
			initial = code(*key.Default)
		}
		if len(key.Choices) > 0 {
			meaning += " Values: " + codes(key.Choices) + "."
		}
		if len(key.Aliases) > 0 {
			meaning += " Also read as " + codes(key.Aliases) + "."
		}
		text += fmt.Sprintf("| %s | %s | %s | %s |\n", code(key.Name), strings.ToLower(string(key.Type)), initial, meaning)
	}
	return text
}

var escape = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "__", `\_\_`, "<", `\<`, "$", `\$`, "\n", " ").Replace

// escapeInCode keeps a value inside its table cell.
var escapeInCode = strings.NewReplacer("|", `\|`, "\n", `\n`).Replace

func code(text string) string { return "`" + escapeInCode(text) + "`" }

func codes(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = code(text)
	}
	return strings.Join(quoted, ", ")
}
