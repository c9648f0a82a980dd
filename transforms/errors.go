package transforms

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

func noSuchField(setting string, schema *connect.Schema, name string) error {
	return fmt.Errorf("%s: %s has no field %q; name one that it has, or limit the transform with a predicate", setting, nameOf(schema), name)
}

func nameOf(schema *connect.Schema) string {
	if schema.Name == "" {
		return "the " + schema.Type.String()
	}
	return schema.Name
}

func notAStruct(what string, v connect.Value) error {
	return fmt.Errorf("the %s is %s where a struct is needed; read it with a converter that has schemas, "+
		"and put this transform before any that changes it", what, v.Type())
}
