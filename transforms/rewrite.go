package transforms

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// rewrite is a regular expression and its replacement, given as two settings.
type rewrite struct {
	regex       *javaregex.Regex
	replacement javaregex.Replacement
}

// define declares both settings. If the regex is set, the replacement must be.
func (w *rewrite) define(d *connect.ConfigDef, regexName, regexDoc, replacementName, replacementDoc string) (regexKey, replacementKey *connect.Key) {
	var text string
	regexKey = connect.Parsed(d, &w.regex, regexName, regexDoc, javaregex.CompileRegex)
	replacementKey = d.String(&text, replacementName, replacementDoc)
	d.Rule(func() {
		if w.regex == nil {
			return
		}
		var err error
		w.replacement, err = javaregex.ParseReplacement(w.regex, text)
		if err != nil {
			d.Reject(replacementName, err.Error())
		} else if text == "" {
			d.Reject(replacementName, "a value is required when "+regexName+" is set")
		}
	})
	return regexKey, replacementKey
}

// apply rewrites a name that the regex matches in full, and keeps any other.
func (w *rewrite) apply(name string) (rewritten string, matched bool, err error) {
	if w.regex == nil {
		return name, false, nil
	}
	matched, err = w.regex.Matches(name)
	if !matched {
		return name, false, err
	}
	rewritten, err = w.regex.ReplaceFirst(name, w.replacement)
	return rewritten, true, err
}
