package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// Stage stands for one transform or converter. Its settings may be secret, so only their fingerprint is kept.
type Stage struct {
	Fingerprint string `json:"fingerprint"`
	// Topics, unless empty, is the regex of the only topics that the stage applies to or, with Negate, does not.
	Topics string `json:"topics,omitempty"`
	Negate bool   `json:"negate,omitempty"`
}

var (
	// connectionKey matches a converter's settings that only say how to reach a schema registry.
	connectionKey = regexp.MustCompile(`(^|\.)(url|auth|ssl|proxy|http|cache|retries|timeout|max\.schemas|auto\.register|normalize)(\.|$)`)
	// headerTransform matches the classes that touch only headers.
	headerTransform = regexp.MustCompile(`^(org\.apache\.kafka\.connect\.transforms\.)?(InsertHeader|DropHeaders)$`)
	// builtIn matches the classes of which it is known that they change the topic only if router matches too.
	builtIn = regexp.MustCompile(`^(org\.apache\.kafka\.connect|io\.debezium|io\.millrace)\.`)
	router  = regexp.MustCompile(`Rout|Topic`)
)

func stagesOf(cfg *config.Config) (stages []Stage) {
	mayBeRerouted := false
	for _, alias := range aliases(cfg.Props["transforms"]) {
		own := cfg.Props.Under("transforms." + alias + ".")
		class, negate := own.Get("type"), strings.EqualFold(own.Get("negate"), "true")
		if headerTransform.MatchString(class) {
			continue
		}
		var stage Stage
		predicate := cfg.Props.Under("predicates." + own.Get("predicate") + ".")
		delete(own, "predicate")
		if strings.HasSuffix(predicate.Get("type"), "TopicNameMatches") && !mayBeRerouted {
			stage.Topics, stage.Negate = predicate.Get("pattern"), negate
			delete(own, "negate")
			predicate = nil
		}
		stage.Fingerprint = fingerprint(cfg, canonical(own)+canonical(predicate))
		stages = append(stages, stage)
		mayBeRerouted = mayBeRerouted || !builtIn.MatchString(class) || router.MatchString(class) || own.Get("route.by.field") != ""
	}
	converters := connect.Props{}
	for key, value := range cfg.Props {
		if (strings.HasPrefix(key, "key.converter") || strings.HasPrefix(key, "value.converter")) && !connectionKey.MatchString(key) {
			converters[key] = value
		}
	}
	if len(converters) > 0 {
		stages = append(stages, Stage{Fingerprint: fingerprint(cfg, canonical(converters))})
	}
	return stages
}

func canonical(props connect.Props) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(props)) {
		fmt.Fprintf(&text, "%q=%q,", key, props.Get(key))
	}
	return text.String() + ";"
}

// StageComparison tells whether two configs apply the same transforms and converters to a topic's records.
type StageComparison struct{ earlier, later []compiledStage }

type compiledStage struct {
	stage Stage
	// topics is nil if the stage may apply to any.
	topics *javaregex.Regex
}

// CompareStages prepares the comparison.
func CompareStages(earlier, later Stored) StageComparison {
	return StageComparison{compile(earlier.Stages), compile(later.Stages)}
}

func compile(stages []Stage) (compiled []compiledStage) {
	for _, stage := range stages {
		c := compiledStage{stage: stage}
		if stage.Topics != "" {
			c.topics, _ = javaregex.CompileRegex(stage.Topics) // The worker has accepted it.
		}
		compiled = append(compiled, c)
	}
	return compiled
}

// AgreeOn reports whether the same stages apply to a topic.
func (c StageComparison) AgreeOn(topic string) bool {
	return slices.Equal(applying(c.earlier, topic), applying(c.later, topic))
}

func applying(stages []compiledStage, topic string) (fingerprints []string) {
	for _, c := range stages {
		if c.topics != nil {
			matches, err := c.topics.Matches(topic)
			if err == nil && matches == c.stage.Negate {
				continue
			}
		}
		fingerprints = append(fingerprints, c.stage.Fingerprint)
	}
	return fingerprints
}
