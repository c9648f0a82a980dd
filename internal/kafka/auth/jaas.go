package auth

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The pieces of a JAAS entry: LoginModule flag name="value" … ;
const (
	jaasGap   = `(?:\s|//[^\n]*|/\*.*?\*/)*`
	jaasValue = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\s;"']+`
)

var (
	jaasHead   = regexp.MustCompile(`(?is)^` + jaasGap + `([\w.$]*LoginModule)` + jaasGap + `(?:required|requisite|sufficient|optional)\b` + jaasGap)
	jaasOption = regexp.MustCompile(`(?s)^([\w.$-]+)\s*=\s*(` + jaasValue + `)` + jaasGap)
	jaasEnd    = regexp.MustCompile(`(?s)^;?` + jaasGap + `$`)
	jaasEscape = regexp.MustCompile(`(?s)\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// readJAAS takes the credentials from sasl.jaas.config. An error quotes nothing
// but the module's name, since any other part may be a piece of the password.
func (l *login) readJAAS(text string) error {
	head := jaasHead.FindStringSubmatch(text)
	if head == nil {
		return errors.New("it does not start with a login module and a flag such as required")
	}
	module, rest := head[1], text[len(head[0]):]
	if name := strings.ToLower(module); !strings.HasSuffix(name, "plainloginmodule") && !strings.HasSuffix(name, "scramloginmodule") {
		return fmt.Errorf("%s is not supported by Millrace", module)
	}
	for option := jaasOption.FindStringSubmatch(rest); option != nil; option = jaasOption.FindStringSubmatch(rest) {
		rest = rest[len(option[0]):]
		switch value := unquoteJAAS(option[2]); strings.ToLower(option[1]) {
		case "username":
			l.user = value
		case "password":
			l.password = value
		case "tokenauth":
			l.isToken = strings.EqualFold(value, "true")
		}
	}
	switch {
	case !jaasEnd.MatchString(rest):
		return errors.New(`expected one module whose options are name="value", with a backslash before any quote in a value`)
	case l.user == "":
		return errors.New("it has no username")
	case l.password == "":
		return errors.New("it has no password")
	default:
		return nil
	}
}

// unquoteJAAS reads escapes as Java's StreamTokenizer does.
func unquoteJAAS(value string) string {
	if value[0] != '"' && value[0] != '\'' {
		return value
	}
	return jaasEscape.ReplaceAllStringFunc(value[1:len(value)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
