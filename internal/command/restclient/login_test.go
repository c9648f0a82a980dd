package restclient

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "login")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestALoginComesFromAVariableOrAFile(t *testing.T) {
	for name, c := range map[string]struct{ address, flag, variable, fileVariable, want string }{
		"none":                  {address: "http://w", want: "http://w"},
		"a variable":            {address: "http://w", variable: "u:p@/:=", want: "http://u:p%40%2F%3A=@w"},
		"a file as it is saved": {address: "http://w", variable: "v:v", fileVariable: save(t, "\uFEFFu = p \r\n"), want: "http://u:p@w"},
		"the URL's own":         {address: "http://a:b@w", variable: "v:v", want: "http://a:b@w"},
		"the flag":              {address: "http://a:b@w", flag: save(t, "u:p"), fileVariable: "absent", want: "http://u:p@w"},
		"only a password":       {address: "http://w", variable: "hush", want: "MILLRACE_LOGIN must hold"},
		"several accounts":      {address: "http://w", flag: save(t, "a=hush\nb=hush"), want: "must hold one line"},
		"no such file":          {address: "http://w", flag: "absent", want: "reading the login"},
	} {
		t.Setenv("MILLRACE_LOGIN", c.variable)
		t.Setenv("MILLRACE_LOGIN_FILE", c.fileVariable)
		got, err := (&LoginFlag{c.flag}).AddTo(c.address)
		if err == nil && got != c.want || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, c.want)
		}
	}
}
