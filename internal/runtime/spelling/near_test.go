package spelling_test

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/runtime/spelling"
)

func TestNearNames(t *testing.T) {
	names := []string{"east", "shop-mysql", "shop-sink", "warehouse", "west"}
	for typed, want := range map[string]string{"wharehuose": "warehouse", "est": "east west", "Shop_Sink": "shop-sink", "shop": "shop-mysql shop-sink", "north": ""} {
		if got := strings.Join(spelling.Near(typed, names), " "); got != want {
			t.Errorf("%s gives %q, want %q", typed, got, want)
		}
	}
}
