package converters

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func newJSON(t testing.TB, props connect.Props) *jsonConverter {
	t.Helper()
	c := &jsonConverter{}
	if err := connect.Parse(c, props); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestPlainJSONNamesTheSettingToChange(t *testing.T) {
	_, _, err := newJSON(t, nil).DecodeRawJSON(&connect.Arena{}, "t", []byte(`{"id":1}`))
	if err == nil || !strings.Contains(err.Error(), "schemas.enable to false") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyNullsAreTombstones(t *testing.T) {
	c := newJSON(t, connect.Props{"schemas.enable": "false"})
	for _, data := range [][]byte{nil, []byte("null")} {
		if schema, v, err := c.DecodeRawJSON(&connect.Arena{}, "t", data); schema != nil || !v.IsNull() || err != nil {
			t.Errorf("%q: got %v, %v, %v, want null", data, schema, v, err)
		}
	}
}
