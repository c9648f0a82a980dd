package console

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

func (c *Console) settings(r *web.Request) (web.Reply, error) {
	var draft consoleapi.Draft
	if err := r.Decode(&draft, draftShape); err != nil {
		return web.Reply{}, err
	}
	comparison, declared := c.review(draft, c.Configs.LastRead(draft.Name))
	if len(declared) == 0 {
		declared = []spec.Setting{{Group: "Common", KeyInfo: connect.KeyInfo{Name: spec.ClassKey, Type: connect.ConfigString, Doc: "The connector's class.", Required: true}}}
	} else {
		declared = append(declared, c.converterSettings(draft.Config)...)
	}
	reply := consoleapi.Settings{Problems: comparison.Problems}
	for _, s := range declared {
		setting := consoleapi.Setting{
			Key: s.Name, Aliases: s.Aliases, Group: s.Group, Type: string(s.Type), Help: s.Doc, Default: s.Default, Choices: s.Choices, Required: s.Required,
		}
		if kinds := pluginKinds(s); kinds != nil {
			for _, plugin := range c.Spec.Plugins.List(kinds...) {
				setting.Choices = append(setting.Choices, plugin.Info().Class)
			}
		}
		reply.Settings = append(reply.Settings, setting)
	}
	return web.OK(reply), nil
}

// converterSettings lists those of the converters that a config names. Connect's validation leaves them out.
func (c *Console) converterSettings(config connect.Props) (settings []spec.Setting) {
	for _, key := range []string{"key.converter", "value.converter", "header.converter"} {
		plugin, err := c.Spec.Plugins.Find(config.Get(key), plugins.Converter)
		if err != nil || config.Get(key) == "" {
			continue
		}
		for _, info := range connect.Describe(plugin.Instance()) {
			if info.Name == connect.ConverterTypeKey { // The worker sets it.
				continue
			}
			info.Name, info.Aliases = key+"."+info.Name, nil
			settings = append(settings, spec.Setting{KeyInfo: info, Group: "Converters: " + key})
		}
	}
	return settings
}

// pluginKinds returns the kinds of plugin that a setting names, or nil.
func pluginKinds(s spec.Setting) []plugins.Kind {
	first, _, _ := strings.Cut(s.Name, ".")
	switch {
	case s.Name == spec.ClassKey:
		return []plugins.Kind{plugins.Source, plugins.Sink}
	case s.Type != connect.ConfigClass:
		return nil
	case s.Group == "Common" && strings.HasSuffix(s.Name, ".converter"):
		return []plugins.Kind{plugins.Converter}
	case first == "transforms" && strings.HasSuffix(s.Name, ".type"):
		return []plugins.Kind{plugins.Transform}
	case first == "predicates" && strings.HasSuffix(s.Name, ".type"):
		return []plugins.Kind{plugins.Predicate}
	}
	return nil
}
