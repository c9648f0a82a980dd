package table

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestALineIsSplitAsEncodingJSONWould(t *testing.T) {
	for _, whole := range []string{`{"a":1,"b":{"c":[1,"}"]},"é":"x\"","a":null}` + "\n", `{"a\"":-1.5e3, "b" : true}`, `{}`, `{"a":1,}`, `{"a":1}}`, `{"a":01}`, `null`} {
		for end := range len(whole) + 1 {
			var want Row
			if json.Unmarshal([]byte(whole[:end]), &want) != nil {
				want = nil
			}
			if got, err := ParseRow([]byte(whole[:end])); !reflect.DeepEqual(got, want) || (err == nil) != (want != nil) {
				t.Errorf("%s gives %s, %v", whole[:end], got, err)
			}
		}
	}
}
