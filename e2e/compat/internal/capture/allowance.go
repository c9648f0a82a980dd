package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
)

// The two sides of a comparison.
const (
	Java     = "java"
	Millrace = "millrace"
)

// Allowance declares a deliberate difference: either both values of a Field, or records that Only one side writes.
type Allowance struct {
	// ID names a row of docs/reference/compatibility.md.
	ID    string `json:"id"`
	Topic string `json:"topic"`

	Field    string          `json:"field,omitempty"`
	Java     json.RawMessage `json:"java,omitempty"`
	Millrace json.RawMessage `json:"millrace,omitempty"`

	Only     string `json:"only,omitempty"`
	Contains string `json:"contains,omitempty"`
	Count    int    `json:"count,omitempty"`
}

// Validate refuses an allowance that is incomplete, and so would be broad.
func (a Allowance) Validate() error {
	hasValue := a.Java != nil || a.Millrace != nil
	switch {
	case a.ID == "" || a.Topic == "":
		return errors.New(`an allowance needs an "id" and a "topic"`)
	case a.Field != "" && hasValue && a.Only == "" && a.Contains == "" && a.Count == 0:
		return nil
	case a.Field == "" && !hasValue && (a.Only == Java || a.Only == Millrace) && a.Contains != "" && a.Count > 0:
		return nil
	default:
		return fmt.Errorf(`allowance %s needs either "field" with "java" or "millrace", or "only", "contains" and "count"`, a.ID)
	}
}

func (a Allowance) coversField(topic string, m mismatch) bool {
	return a.Field != "" && glob(a.Topic, topic) && glob(a.Field, m.field) &&
		compact(a.Java) == compact([]byte(m.java)) && compact(a.Millrace) == compact([]byte(m.millrace))
}

func (a Allowance) coversRecord(side string, r Record) bool {
	return a.Only == side && glob(a.Topic, r.Topic) && r.Contains(a.Contains)
}

// staleness says why the allowance no longer applies, given how often it was used, or returns "".
func (a Allowance) staleness(uses int) string {
	switch {
	case a.Field != "" && uses == 0:
		return fmt.Sprintf("allowance %s no longer applies: %s of %s does not differ in that way", a.ID, a.Field, a.Topic)
	case a.Field == "" && uses != a.Count:
		return fmt.Sprintf("allowance %s no longer applies: %s has %d records of %s with %q, not %d",
			a.ID, a.Only, uses, a.Topic, a.Contains, a.Count)
	default:
		return ""
	}
}

func glob(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // A bad pattern matches nothing, so its allowance is reported as stale.
	return matched
}

func compact(text []byte) string {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return string(text)
	}
	return out.String()
}
