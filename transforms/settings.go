package transforms

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// requiredList also refuses a list of nothing but commas.
func requiredList(d *connect.ConfigDef, dst *[]string, name, doc string) {
	d.List(dst, name, doc).Required()
	d.Rule(func() {
		if len(*dst) == 0 {
			d.Reject(name, "at least one entry is required")
		}
	})
}

// splitTrimmed splits one entry of a list into words without spaces around them.
func splitTrimmed(entry, separator string) []string {
	words := strings.Split(entry, separator)
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	return words
}
