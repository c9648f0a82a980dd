package rest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const configShape = `{"setting":"value",…}`

// settings is a config as it is sent, where numbers and booleans may lack their quotes.
type settings map[string]json.RawMessage

// values returns each setting as text, or as nil if it is null.
func (s settings) values() (map[string]*string, error) {
	values := make(map[string]*string, len(s))
	var nested []string
	for key, raw := range s {
		var value *string
		switch raw[0] {
		case '{', '[':
			nested = append(nested, key)
		case '"', 'n':
			if err := json.Unmarshal(raw, &value); err != nil {
				return nil, err
			}
		default:
			value = new(string(raw))
		}
		values[key] = value
	}
	slices.Sort(nested)
	if len(nested) > 0 {
		return nil, web.Errorf(http.StatusBadRequest, "A config is flat, and a list in it is one comma-separated string. These settings hold an array or an object: %s", strings.Join(nested, ", "))
	}
	return values, nil
}

// props returns the settings that have a value, and a problem for each that is null.
func (s settings) props() (props connect.Props, nulls []connect.ConfigProblem, err error) {
	values, err := s.values()
	props = connect.Props{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] == nil {
			nulls = append(nulls, connect.ConfigProblem{Key: key, Reason: "null is not a value; give one, or leave the setting out"})
		} else {
			props[key] = *values[key]
		}
	}
	return props, nulls, err
}

// config returns the settings with the connector's name among them.
func (s settings) config(name string) (connect.Props, error) {
	config, nulls, err := s.props()
	if err != nil {
		return nil, err
	}
	if len(nulls) > 0 {
		return nil, web.Errorf(http.StatusBadRequest, "Connector configuration is invalid and contains the following %d error(s):\n%v", len(nulls), &connect.ConfigError{Problems: nulls})
	}
	if given, ok := config.Lookup("name"); ok && strings.TrimSpace(given) != name {
		return nil, web.Errorf(http.StatusBadRequest, "Connector name configuration (%s) doesn't match connector name in the URL (%s)", given, name)
	}
	return config.With(connect.Props{"name": name}), nil
}
