package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABrokenFileOfSecretsIsExplainedWithoutThem(t *testing.T) {
	for _, broken := range []string{`b=hush\user` + "\n", `hush\u12=b` + "\n", `b=hush\`} {
		path := filepath.Join(t.TempDir(), "secrets")
		if err := os.WriteFile(path, []byte("a=hush\n"+broken), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := new(fileProvider).lookup(path, "a")
		if err == nil || !strings.Contains(err.Error(), "line 2 has a backslash") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", broken, err)
		}
	}
}
