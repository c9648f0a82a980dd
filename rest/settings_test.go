package rest

import (
	"net/http"
	"testing"
)

func TestANameMayHoldSpacesButNotBePaddedWithThem(t *testing.T) {
	if config, err := (settings{}).config("a b"); err != nil || config["name"] != "a b" {
		t.Error(config, err)
	}
	for _, name := range []string{"orders ", " orders"} {
		if _, err := (settings{}).config(name); err == nil || explain(err).Code != http.StatusBadRequest {
			t.Errorf("%q: %v", name, err)
		}
	}
}
