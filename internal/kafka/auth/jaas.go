package auth

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// The pieces of a JAAS entry: LoginModule flag name="value" … ;
const (
	jaasGap    = `(?:\s|//[^\n]*|/\*.*?\*/)*`
	jaasQuoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	jaasValue  = jaasQuoted + `|[^\s;"']+`
)

var (
	jaasHead    = regexp.MustCompile(`(?is)^` + jaasGap + `([\w.$]*LoginModule)` + jaasGap + `(?:required|requisite|sufficient|optional)\b` + jaasGap)
	jaasOption  = regexp.MustCompile(`(?s)^([\w.$-]+)\s*=\s*(` + jaasValue + `)` + jaasGap)
	jaasEnd     = regexp.MustCompile(`(?s)^;?` + jaasGap + `$`)
	jaasSection = regexp.MustCompile(`(?s)^` + jaasGap + `"?([\w.$-]+)"?` + jaasGap + `\{((?:` + jaasQuoted + `|//[^\n]*|/\*.*?\*/|[^}"'])*)\}\s*;?`)
	jaasEscape  = regexp.MustCompile(`(?s)\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// jaasEntry is a login module with its options.
type jaasEntry struct {
	module  string
	options connect.Props
}

// parseJAAS reads one entry. An error quotes nothing, since any part may be a piece of a password.
func parseJAAS(text string) (jaasEntry, error) {
	head := jaasHead.FindStringSubmatch(text)
	if head == nil {
		return jaasEntry{}, errors.New("it does not start with a login module and a flag such as required")
	}
	entry, rest := jaasEntry{head[1], connect.Props{}}, text[len(head[0]):]
	for option := jaasOption.FindStringSubmatch(rest); option != nil; option = jaasOption.FindStringSubmatch(rest) {
		rest = rest[len(option[0]):]
		entry.options[option[1]] = unquoteJAAS(option[2])
	}
	if !jaasEnd.MatchString(rest) {
		return jaasEntry{}, errors.New(`expected one module whose options are name="value", with a backslash before any quote in a value`)
	}
	return entry, nil
}

// readJAASFile returns the entry of a file's KafkaClient section.
func readJAASFile(path string) (jaasEntry, error) {
	text, err := os.ReadFile(strings.TrimPrefix(strings.TrimPrefix(path, "="), "file:")) // Java takes both prefixes.
	if err != nil {
		return jaasEntry{}, err
	}
	rest := strings.TrimPrefix(string(text), "\uFEFF")
	for section := jaasSection.FindStringSubmatch(rest); section != nil; section = jaasSection.FindStringSubmatch(rest) {
		if strings.EqualFold(section[1], "KafkaClient") {
			return parseJAAS(section[2])
		}
		rest = rest[len(section[0]):]
	}
	return jaasEntry{}, errors.New("it has no section KafkaClient { … };")
}

func (e jaasEntry) isModule(name string) bool {
	return strings.HasSuffix(strings.ToLower(e.module), strings.ToLower(name))
}

func (e jaasEntry) isTrue(option string) bool {
	return strings.EqualFold(e.options.Get(option), "true")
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
