package transforms

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// textOf returns "" for anything but a string.
func textOf(v connect.Value) string {
	if v.Type() != connect.TypeString {
		return ""
	}
	return v.Text()
}

func nullUnless(known bool, v connect.Value) connect.Value {
	if !known {
		return connect.Value{}
	}
	return v
}

// detach keeps a schema's default from holding on to an arena's slab.
func detach(v connect.Value) connect.Value {
	if v.Type() == connect.TypeString {
		return connect.String(strings.Clone(v.Text()))
	}
	return v.Clone()
}
