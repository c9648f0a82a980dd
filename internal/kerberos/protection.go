package kerberos

import (
	"errors"
	"slices"
	"strings"
)

// Protection is a set of the ways in which messages are protected after the login.
type Protection byte

// These are SASL's auth, auth-int and auth-conf, under the names that hadoop.rpc.protection gives them.
const (
	Authentication Protection = 1 << iota
	Integrity
	Privacy
)

var protectionNames = []string{"authentication", "integrity", "privacy"}

// ParseProtection reads a value of hadoop.rpc.protection.
func ParseProtection(text string) (p Protection, _ error) {
	for name := range strings.SplitSeq(strings.ToLower(text), ",") {
		i := slices.Index(protectionNames, strings.TrimSpace(name))
		if i < 0 {
			return 0, errors.New("expected authentication, integrity or privacy, or several with commas between them")
		}
		p |= 1 << i
	}
	return p, nil
}

func (p Protection) String() string {
	var names []string
	for i, name := range protectionNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}
