package column

import (
	"cmp"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/patterns"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// ruleKind is in Debezium's order of precedence.
type ruleKind uint8

const (
	ruleTruncate ruleKind = iota
	ruleMask
	rulePropagateByName
	rulePropagateByType
	ruleHashV1
	ruleHashV2
)

// maxMaskLength keeps a typing mistake from filling the memory with asterisks.
const maxMaskLength = 1 << 20

var (
	truncateKey = regexp.MustCompile(`(?i)^column\.truncate\.to\.(\d+)\.chars$`)
	maskKey     = regexp.MustCompile(`(?i)^column\.mask\.with\.(\d+)\.chars$`)
	hashKey     = regexp.MustCompile(`(?i)^column\.mask\.hash\.(v2\.)?([^.]+)\.with\.salt\.(.+)$`)
	ruleKey     = regexp.MustCompile(`(?i)^column\.(mask|truncate)\.`)
	saltInKey   = regexp.MustCompile(`(?i)(salt\.).*`)
)

// rule is one setting that masks, shortens or annotates columns.
type rule struct {
	kind ruleKind
	// setting is the key, without the salt that it may hold.
	setting string
	columns javaregex.List
	length  int
	newHash func() hash.Hash
	salt    string
}

// hides reports whether the rule masks or hashes the values.
func (r *rule) hides() bool { return r.kind == ruleMask || r.kind >= ruleHashV1 }

func (o *Options) defineRules(d *connect.ConfigDef) {
	byName := rule{kind: rulePropagateByName, setting: "column.propagate.source.type"}
	byType := rule{kind: rulePropagateByType, setting: "datatype.propagate.source.type"}
	connect.Parsed(d, &byName.columns, byName.setting,
		"Regexes of the columns, as database.table.column, whose MySQL type is added to their schema.", patterns.Parse)
	connect.Parsed(d, &byType.columns, byType.setting,
		"The same as column.propagate.source.type, for columns that match as database.table.TYPE.", patterns.Parse)
	d.Rule(func() {
		o.rules = []rule{byName, byType}
		for _, key := range slices.Sorted(maps.Keys(d.Props())) {
			if !ruleKey.MatchString(strings.TrimSpace(key)) {
				continue
			}
			if r, err := parseRule(strings.TrimSpace(key), d.Props()[key]); err != nil {
				d.Reject(r.setting, err.Error())
			} else {
				o.rules = append(o.rules, r)
			}
		}
		slices.SortStableFunc(o.rules, func(a, b rule) int { return cmp.Compare(a.kind, b.kind) })
	})
}

func parseRule(key, columns string) (r rule, err error) {
	r.setting = saltInKey.ReplaceAllString(key, "${1}*")
	if m := truncateKey.FindStringSubmatch(key); m != nil {
		r.kind = ruleTruncate
		r.length, err = parseLength(m[1], 1<<31-1)
	} else if m := maskKey.FindStringSubmatch(key); m != nil {
		r.kind = ruleMask
		r.length, err = parseLength(m[1], maxMaskLength)
	} else if m := hashKey.FindStringSubmatch(key); m != nil {
		r.kind, r.salt = ruleHashV1, m[3]
		if m[1] != "" {
			r.kind = ruleHashV2
		}
		r.newHash, err = hashByName(m[2])
	} else {
		err = fmt.Errorf("expected column.truncate.to.N.chars, column.mask.with.N.chars or %s",
			"column.mask.hash.[v2.]ALGORITHM.with.salt.SALT")
	}
	if err == nil {
		r.columns, err = patterns.Parse(columns)
	}
	return r, err
}

func parseLength(digits string, limit int) (int, error) {
	n, err := strconv.Atoi(digits)
	if err != nil || n > limit {
		return 0, fmt.Errorf("the length must be at most %d", limit)
	}
	return n, nil
}

// rulesFor returns the rules that match a column, in order of precedence.
func (o *Options) rulesFor(table string, c *tabledef.Column) ([]*rule, error) {
	var matching []*rule
	for i := range o.rules {
		r, name := &o.rules[i], c.Name
		if r.kind == rulePropagateByType {
			name = c.TypeName
		}
		found, err := r.columns.Match(table + "." + name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.setting, err)
		}
		if found {
			matching = append(matching, r)
		}
	}
	return matching, nil
}

// applyRules gives a column the first of its rules, as Debezium does, unless that would leave a masked column readable.
func applyRules(rules []*rule, c *tabledef.Column, comments bool) ([]connect.Parameter, valueMapper, error) {
	parameters, mapValue := rules[0].apply(c, comments)
	switch i := slices.IndexFunc(rules, (*rule).hides); {
	case i >= 0 && !c.Type.HasCharset():
		return nil, nil, fmt.Errorf("%s names it, but only text can be masked; "+
			"put the column in column.exclude.list, or take it out of that setting", rules[i].setting)
	case i > 0:
		masked, mask := rules[i].apply(c, comments)
		return append(parameters, masked...), mask, nil
	}
	return parameters, mapValue, nil
}

// apply returns the parameters that the rule adds to a column's schema, and what
// it does to the values, which may be nothing.
func (r *rule) apply(c *tabledef.Column, comments bool) ([]connect.Parameter, valueMapper) {
	masked := []connect.Parameter{{Name: debezium.MaskedParameter, Value: "true"}}
	switch {
	case r.kind == ruleTruncate && 0 <= c.Length && c.Length <= r.length:
		return nil, nil
	case r.kind == ruleTruncate:
		return []connect.Parameter{{Name: debezium.TruncatedParameter, Value: strconv.Itoa(r.length)}}, truncator(r.length, c)
	case !r.hides():
		return sourceParameters(c, comments), nil
	case r.kind == ruleMask:
		mask := connect.String(strings.Repeat("*", r.length))
		return masked, func(*Decoder, connect.Value) connect.Value { return mask }
	}
	return masked, r.hasher(c.Length)
}

func sourceParameters(c *tabledef.Column, comments bool) (parameters []connect.Parameter) {
	add := func(name, value string, present bool) {
		if present {
			parameters = append(parameters, connect.Parameter{Name: debezium.ColumnParameterPrefix + name, Value: value})
		}
	}
	add("type", c.TypeName, true)
	add("length", strconv.Itoa(c.Length), c.Length != tabledef.Unset)
	add("scale", strconv.Itoa(c.Scale), c.Scale != tabledef.Unset)
	add("comment", c.Comment, comments && c.Comment != "")
	add("name", c.Name, true)
	return parameters
}
