// Package javaclass reads the settings that name a Java class.
package javaclass

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Define declares a setting whose value is a key of choices. A name may be in any
// letter case, and without its package.
func Define[T any](d *connect.ConfigDef, dst *T, name, doc string, choices map[string]T) *connect.Key {
	return connect.Parsed(d, dst, name, doc, Parser(choices))
}

// Parser returns what [Define] parses with.
func Parser[T any](choices map[string]T) func(string) (T, error) {
	names := slices.Sorted(maps.Keys(choices))
	return func(text string) (none T, _ error) {
		for _, class := range names {
			if strings.EqualFold(text, class) || strings.EqualFold(text, class[strings.LastIndexByte(class, '.')+1:]) {
				return choices[class], nil
			}
		}
		return none, fmt.Errorf("not supported by Millrace; expected %s", strings.Join(names, " or "))
	}
}
