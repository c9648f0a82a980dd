package rest

import (
	"net/http"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// headerConverter is the second type under which a converter is listed, since each can serve as both.
const headerConverter plugins.Kind = "header_converter"

func (a *api) listPlugins(r *web.Request) (web.Reply, error) {
	type pluginInfo struct {
		Class   string       `json:"class"`
		Type    plugins.Kind `json:"type"`
		Version string       `json:"version,omitempty"`
	}
	kinds := []plugins.Kind{plugins.Sink, plugins.Source}
	if !r.Flag("connectorsOnly", true) {
		kinds = append(kinds, plugins.Transform, plugins.Predicate, plugins.Converter, headerConverter)
	}
	listed := []pluginInfo{}
	for _, kind := range kinds {
		registered := kind
		if kind == headerConverter {
			registered = plugins.Converter
		}
		for _, plugin := range a.spec.Plugins.List(registered) {
			listed = append(listed, pluginInfo{plugin.Info().Class, kind, plugin.Info().Version})
		}
	}
	return web.OK(listed), nil
}

type settingDefinition struct {
	Name          string             `json:"name"`
	Type          connect.ConfigType `json:"type"`
	Required      bool               `json:"required"`
	DefaultValue  *string            `json:"default_value"`
	Importance    string             `json:"importance"`
	Documentation string             `json:"documentation"`
	Group         *string            `json:"group"`
	Order         int                `json:"order_in_group"`
	Width         string             `json:"width"`
	DisplayName   string             `json:"display_name"`
	Dependents    []string           `json:"dependents"`
}

func definitionOf(s spec.Setting) *settingDefinition {
	definition := &settingDefinition{
		Name: s.Name, Type: s.Type, Required: s.Required, DefaultValue: s.Default, Importance: "MEDIUM", Documentation: s.Doc,
		Order: s.Order, Width: "NONE", DisplayName: s.Name, Dependents: []string{},
	}
	if s.Required {
		definition.Importance = "HIGH"
	}
	if s.Group != "" {
		definition.Group = &s.Group
	}
	return definition
}

func (a *api) pluginSettings(r *web.Request) (web.Reply, error) {
	plugin, err := a.spec.Plugins.Find(r.Param("plugin"))
	if err != nil {
		return web.Reply{}, web.Errorf(http.StatusNotFound, "Unknown plugin %s: %v", r.Param("plugin"), err)
	}
	var declared []spec.Setting
	if kind := plugins.KindOf(plugin); kind == plugins.Source || kind == plugins.Sink {
		report, err := a.spec.Validate(connect.Props{spec.ClassKey: plugin.Info().Class})
		if err != nil {
			return web.Reply{}, err
		}
		declared = report.Settings
	} else {
		for _, key := range connect.Describe(plugin.Instance()) {
			declared = append(declared, spec.Setting{KeyInfo: key, Order: -1})
		}
	}
	definitions := make([]*settingDefinition, len(declared))
	for i, setting := range declared {
		definitions[i] = definitionOf(setting)
	}
	return web.OK(definitions), nil
}

type settingValue struct {
	Name        string   `json:"name"`
	Value       *string  `json:"value"`
	Recommended []string `json:"recommended_values"`
	Errors      []string `json:"errors"`
	Visible     bool     `json:"visible"`
}

type checkedSetting struct {
	Definition *settingDefinition `json:"definition"`
	Value      settingValue       `json:"value"`
}

type validation struct {
	Name       string           `json:"name"`
	ErrorCount int              `json:"error_count"`
	Groups     []string         `json:"groups"`
	Configs    []checkedSetting `json:"configs"`
}

func (a *api) validate(r *web.Request) (web.Reply, error) {
	var body settings
	if err := r.Decode(&body, configShape); err != nil {
		return web.Reply{}, err
	}
	config, nulls, err := body.props()
	if err != nil {
		return web.Reply{}, err
	}
	class := config.Get(spec.ClassKey)
	if class == "" {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "Connector config contains no connector type; set %s", spec.ClassKey)
	}
	plugin, err := a.spec.PluginOf(config)
	named, _ := a.spec.Plugins.Find(r.Param("plugin"), plugins.Source, plugins.Sink)
	isSamePlugin := named != nil && plugin != nil && named.Info().Class == plugin.Info().Class
	if class != r.Param("plugin") && !isSamePlugin {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "Included connector type %s does not match request type %s", class, r.Param("plugin"))
	}
	if err != nil {
		return web.Reply{}, err
	}
	r.SentConfig = config
	report, err := a.cluster.Configs.Review(r.Context(), config)
	report.Problems = append(nulls, report.Problems...)
	for i, problem := range report.Problems {
		report.Problems[i].Reason = a.mask.text(r, r.Subject(), problem.Reason)
	}
	return web.OK(validationOf(class, a.mask.config(r, config), report)), err
}

func validationOf(class string, config connect.Props, report spec.Report) validation {
	result := validation{Name: class, ErrorCount: len(report.Problems), Groups: []string{}}
	for _, setting := range report.Settings {
		if !slices.Contains(result.Groups, setting.Group) {
			result.Groups = append(result.Groups, setting.Group)
		}
		value := settingValue{Name: setting.Name, Value: setting.Default, Recommended: append([]string{}, setting.Choices...), Errors: []string{}, Visible: true}
		// Backward, so that the current name wins over older ones.
		for _, name := range slices.Backward(append([]string{setting.Name}, setting.Aliases...)) {
			if _, given := config.Lookup(name); given {
				value.Value = new(config.Get(name))
			}
		}
		if setting.Type == connect.ConfigPassword && value.Value != nil {
			value.Value = new(secrets.Mask)
		}
		result.Configs = append(result.Configs, checkedSetting{definitionOf(setting), value})
	}
	for _, problem := range report.Problems {
		i := slices.IndexFunc(result.Configs, func(c checkedSetting) bool { return c.Value.Name == problem.Key })
		if i < 0 { // The key is an older name, a client override, or a setting that Millrace lacks.
			i = len(result.Configs)
			// Clients such as AKHQ expect every entry to have a definition.
			unlisted := spec.Setting{KeyInfo: connect.KeyInfo{Name: problem.Key, Type: connect.ConfigString}, Group: "Common", Order: -1}
			result.Configs = append(result.Configs, checkedSetting{definitionOf(unlisted), settingValue{Name: problem.Key, Recommended: []string{}, Visible: true}})
		}
		result.Configs[i].Value.Errors = append(result.Configs[i].Value.Errors, problem.Key+": "+problem.Reason)
	}
	return result
}
