package smt

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// RequiredList declares a list that must have an entry. A value of nothing but commas has none.
func RequiredList(d *connect.ConfigDef, dst *[]string, name, doc string) {
	d.List(dst, name, doc).Required()
	d.Rule(func() {
		if len(*dst) == 0 {
			d.Reject(name, "at least one entry is required")
		}
	})
}

// SplitTrimmed splits one entry of a list into words without spaces around them.
func SplitTrimmed(entry, separator string) []string {
	words := strings.Split(entry, separator)
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	return words
}
