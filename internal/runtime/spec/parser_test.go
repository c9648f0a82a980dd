package spec

import (
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

// The REST API finds a password to mask by these names.
func TestASettingsOlderNamesAreListedUnderItsPrefix(t *testing.T) {
	p := &parser{}
	p.define("Transforms: t", "transforms.t.", func(d *connect.ConfigDef) { d.Password(new(string), "phrase", "").Alias("word") })
	if s := p.settings[0]; s.Name != "transforms.t.phrase" || !slices.Equal(s.Aliases, []string{"transforms.t.word"}) {
		t.Errorf("%+v", s)
	}
}
