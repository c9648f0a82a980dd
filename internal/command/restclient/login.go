package restclient

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// LoginFlag takes a login from a file or a variable. On the command line, other users and the shell's history would see the password.
type LoginFlag struct{ file string }

// Declare adds --login-file to a command.
func (f *LoginFlag) Declare(command *cobra.Command) {
	command.Flags().StringVar(&f.file, "login-file", "", "a file that holds USER:PASSWORD (default $MILLRACE_LOGIN_FILE, or the login in $MILLRACE_LOGIN)")
}

// DeclareFor adds --NAME-login-file to a command that reaches several clusters. Each has its URL in a flag --NAME.
func (f *LoginFlag) DeclareFor(command *cobra.Command, name string) {
	command.Flags().StringVar(&f.file, name+"-login-file", "", "a file that holds USER:PASSWORD for --"+name+" (default $MILLRACE_LOGIN_FILE, or the login in $MILLRACE_LOGIN)")
}

// AddTo returns a worker's URL with the login in it. The flag wins over a login in the URL, which wins over the variables.
func (f *LoginFlag) AddTo(address string) (string, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return address, nil //nolint:nilerr // The client explains a bad URL, without repeating its password.
	}
	if parsed.User != nil && f.file == "" {
		return address, nil
	}
	login, origin := os.Getenv("MILLRACE_LOGIN"), "MILLRACE_LOGIN"
	if file := cmp.Or(f.file, os.Getenv("MILLRACE_LOGIN_FILE")); file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("reading the login: %w", err)
		}
		login, origin = strings.TrimPrefix(string(text), "\uFEFF"), file
	} else if login == "" {
		return address, nil
	}
	// A line of the workers' file of accounts, user=password, will do too.
	login = strings.TrimSpace(login)
	split := strings.IndexAny(login, ":=")
	if split <= 0 || strings.Contains(login, "\n") {
		return "", fmt.Errorf("%s must hold one line USER:PASSWORD", origin)
	}
	parsed.User = url.UserPassword(strings.TrimSpace(login[:split]), strings.TrimSpace(login[split+1:]))
	return parsed.String(), nil
}
