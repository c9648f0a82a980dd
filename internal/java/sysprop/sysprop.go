// Package sysprop reads the system properties that Kafka's start scripts would give a JVM.
package sysprop

import (
	"os"
	"strings"
)

// Get returns the value of the last -Dname=value in KAFKA_OPTS, or "".
func Get(name string) (value string) {
	for option := range strings.FieldsSeq(os.Getenv("KAFKA_OPTS")) {
		if given, ok := strings.CutPrefix(strings.Trim(option, `"'`), "-D"+name+"="); ok {
			value = strings.Trim(given, `"'`)
		}
	}
	return value
}

// List is [Get] for a comma-separated value.
func List(name string) []string {
	return strings.FieldsFunc(Get(name), func(r rune) bool { return r == ',' })
}
