package spelling

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

var (
	// jarsFile is written by `make compat-plugins RECORD=1`.
	//go:embed jars.txt
	jarsFile string
	//go:embed documented.txt
	documentedFile string
)

// Each line of those files starts with a scope, which says where Java reads the settings on that line.
// Besides these, the simple class name of a transform or predicate is a scope.
const (
	connectScope   = "connect"
	workerScope    = "worker"
	clientScope    = "client"
	topicScope     = "topic"
	converterScope = "converter"
	debeziumScope  = "debezium"
	driverScope    = "driver"
	s3Scope        = "s3"
	ossScope       = "oss"
)

// javaNames returns the settings that Java's plugins define, by scope.
var javaNames = sync.OnceValue(func() map[string][]string {
	names := map[string][]string{}
	for line := range strings.Lines(jarsFile + documentedFile) {
		if words := strings.Fields(line); len(words) > 1 && words[0] != "#" {
			names[words[0]] = append(names[words[0]], words[1:]...)
		}
	}
	return names
})

// openEnded is a family of Debezium's settings whose keys end in the user's own text. rest is how a suggestion shows that text.
type openEnded struct{ prefix, rest string }

var debeziumFamilies = []openEnded{
	{"column.mask.with.", "N.chars"}, {"column.truncate.to.", "N.chars"}, {"column.mask.hash.", "ALGORITHM.with.salt.SALT"},
	{"snapshot.select.statement.overrides.", "DATABASE.TABLE"},
}

// AddConnector adds the settings that Connect and Java's connector of this class define.
func (v *Vocabulary) AddConnector(class string) {
	v.addScope("", connectScope)
	for _, role := range []string{"key", "value", "header"} {
		v.addScope(role+".converter.", converterScope)
	}
	for _, role := range []string{"producer", "consumer", "admin"} {
		v.addScope(role+".override.", clientScope)
	}
	v.AddTopicGroup("topic.creation.default.")
	switch {
	case strings.HasPrefix(class, "io.debezium."):
		v.addDebezium()
	case strings.HasPrefix(class, "io.confluent."):
		v.addScope("", s3Scope)
	case strings.HasPrefix(class, "com.aliyun."):
		v.addScope("", ossScope)
	}
	// A setting that was copied from another kind of config is no typing error.
	for _, scope := range []string{debeziumScope, s3Scope, ossScope, workerScope, clientScope} {
		v.allow("", javaNames()[scope])
	}
}

func (v *Vocabulary) addDebezium() {
	v.families = debeziumFamilies
	v.addScope("", debeziumScope)
	for _, prefix := range []string{
		"schema.history.internal.producer.", "schema.history.internal.consumer.", "database.history.producer.", "database.history.consumer.", "signal.consumer.",
	} {
		v.addScope(prefix, clientScope)
	}
	// Other drivers have names close to these, so none of them is offered as the right spelling.
	v.allow("database.", javaNames()[driverScope])
	v.allow("driver.", javaNames()[driverScope])
}

// AddTopicGroup adds the settings of a group of topic.creation.
func (v *Vocabulary) AddTopicGroup(prefix string) {
	v.Add(prefix, "partitions", "replication.factor", "include", "exclude")
	v.addScope(prefix, topicScope)
}

var aroundClassName = regexp.MustCompile(`.*\.|\$.*`)

// AddPlugin adds the settings that Java's transform or predicate of this class defines.
func (v *Vocabulary) AddPlugin(prefix, class string) {
	v.addScope(prefix, aroundClassName.ReplaceAllString(class, ""))
}

// addScope adds the settings of a scope. Short names are allowed but never suggested: a source's "topic" is no misspelling of "topics".
func (v *Vocabulary) addScope(prefix, scope string) {
	v.allow(prefix, javaNames()[scope])
	for _, name := range javaNames()[scope] {
		if len(prefix+name) > shortName {
			v.Add(prefix, name)
		}
	}
}
