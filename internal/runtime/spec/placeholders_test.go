package spec

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
)

type vault map[string]string

func (vault) Define(*connect.ConfigDef) {}

func (v vault) lookup(_, key string) (string, bool, error) {
	value, found := v[key]
	return value, found, nil
}

// However a connector copies its secrets, the task gets what was meant or the connector fails, and nothing stored has them.
func TestNoSecretReachesAStoredTaskConfig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[ \n]?[XYZ]{2,4}(\r?\n)?`)
		secrets := vault{"a": secret.Draw(t, "a"), "b": secret.Draw(t, "b")}
		providers := Providers{"v": secrets}
		r := providers.resolve(connect.Props{"a": "${v:a}", "b": "${v:b}"})
		trimmed := rapid.Bool().Draw(t, "trimmed")
		copied := r.props["a"]
		if trimmed {
			copied = r.props.Get("a")
		}
		meant := r.props.With(connect.Props{"copy": strings.ReplaceAll(rapid.SampledFrom([]string{"*", "u:*@host", "*,*"}).Draw(t, "form"), "*", copied)})
		stored := maps.Clone(meant)
		if err := r.restorePlaceholders(stored); err != nil {
			if copied == secrets["a"] || strings.ContainsAny(err.Error(), "XYZ") {
				t.Fatal(err)
			}
			return
		}
		again := providers.resolve(stored).props
		for key, value := range stored {
			if strings.ContainsAny(value, "XYZ") || again.Get(key) != meant.Get(key) {
				t.Fatalf("%s is stored as %q and read as %q, want %q", key, value, again[key], meant[key])
			}
		}
	})
}

func TestAProblemShowsNoPartOfASecretThatBeginsWithAnother(t *testing.T) {
	providers := Providers{"v": vault{"user": "XY", "password": "XYZ"}}
	number := definition(func(d *connect.ConfigDef) { d.Int(new(int), "login", "") })
	err := providers.ParseResolved(number, connect.Props{"login": "${v:user}:${v:password}"})
	if err == nil || !strings.Contains(err.Error(), "${v:user}:${v:password}") || strings.ContainsAny(err.Error(), "XYZ") {
		t.Error(err)
	}
}
