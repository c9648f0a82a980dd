package smt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// Renamer rewrites names with a regular expression and its replacement, which are two settings.
type Renamer struct {
	regex       *javaregex.Regex
	replacement javaregex.Replacement
}

// Define declares both settings. If the regex is set, the replacement must be.
func (r *Renamer) Define(d *connect.ConfigDef, regexName, regexDoc, replacementName, replacementDoc string) (regexKey, replacementKey *connect.Key) {
	var text string
	regexKey = connect.Parsed(d, &r.regex, regexName, regexDoc, javaregex.CompileRegex)
	replacementKey = d.String(&text, replacementName, replacementDoc)
	d.Rule(func() {
		if r.regex == nil {
			return
		}
		var err error
		r.replacement, err = javaregex.ParseReplacement(r.regex, text)
		if err != nil {
			d.Reject(replacementName, err.Error())
		} else if text == "" {
			d.Reject(replacementName, "a value is required when "+regexName+" is set")
		}
	})
	return regexKey, replacementKey
}

// Rename rewrites a name that the regex matches in full, and returns any other as it is.
func (r *Renamer) Rename(name string) (rewritten string, matched bool, err error) {
	if r.regex == nil {
		return name, false, nil
	}
	matched, err = r.regex.Matches(name)
	if !matched {
		return name, false, err
	}
	rewritten, err = r.regex.ReplaceFirst(name, r.replacement)
	return rewritten, true, err
}
