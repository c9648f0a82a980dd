package appender

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// route leads to one table.
type route struct {
	name iceberg.Name
	// table is nil until the table has been opened.
	table *table
}

// router chooses a record's tables.
type router struct {
	config *config.Append
	env    *connect.TaskEnv
	listed []*route
	// byValue holds the routes for each value of the route field.
	byValue connect.PlanCache[string, []*route]
}

func newRouter(settings *config.Append, env *connect.TaskEnv) *router {
	r := &router{config: settings, env: env}
	for _, listed := range settings.Tables {
		r.listed = append(r.listed, &route{name: listed.Name})
	}
	return r
}

func (r *router) route(record *connect.Record) ([]*route, error) {
	if r.config.RouteField == nil {
		return r.listed, nil
	}
	schema, value := lookup(record.ValueSchema, record.Value, r.config.RouteField)
	switch {
	case value.Type() == connect.TypeString:
		return r.byValue.Get(value.Text(), r.routesOf)
	case !value.IsNull():
		return r.byValue.Get(string(valuetext.AppendJava(nil, schema, value)), r.routesOf)
	case r.config.Dynamic:
		return nil, refusal{fmt.Errorf("the record has no value in the field %s, so it names no table; correct %s, or drop such records with the transform Filter",
			strings.Join(r.config.RouteField, "."), config.RouteFieldSetting)}
	}
	r.env.WarnOnce("A record has no value in the field that " + config.RouteFieldSetting + " names, so it matches no table and is dropped")
	return nil, nil
}

func (r *router) routesOf(value string) (routes []*route, _ error) {
	if r.config.Dynamic {
		name, ok := iceberg.ParseName(strings.ToLower(value))
		if !ok {
			return nil, refusal{fmt.Errorf("the record's route is %.100q; expected a table's name as NAMESPACE.TABLE in the field that %s names", value, config.RouteFieldSetting)}
		}
		return []*route{{name: name}}, nil
	}
	for i, listed := range r.config.Tables {
		if listed.Route == nil {
			continue
		}
		matches, err := listed.Route.Matches(value)
		if err != nil {
			return nil, refusal{fmt.Errorf("the route-regex of table %s: %w", listed.Name, err)}
		}
		if matches {
			routes = append(routes, r.listed[i])
		}
	}
	return routes, nil
}

// lookup returns null if the value has no such field.
func lookup(schema *connect.Schema, value connect.Value, path []string) (*connect.Schema, connect.Value) {
	for _, name := range path {
		switch value.Type() {
		case connect.TypeStruct:
			s := value.Struct()
			i := s.Schema.FieldIndex(name)
			if i < 0 {
				return nil, connect.Value{}
			}
			schema, value = s.Schema.Fields[i].Schema, s.Values[i]
		case connect.TypeMap:
			schema = nil
			value, _ = value.Lookup(name)
		default:
			return nil, connect.Value{}
		}
	}
	return schema, value
}
