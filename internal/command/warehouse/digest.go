package warehouse

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
)

// row is a landed line, split.
type row map[string]json.RawMessage

func parseRow(line []byte) (r row, _ error) {
	if err := json.Unmarshal(line, &r); err != nil || r == nil {
		return nil, errors.New("it is no JSON object, so readers fail on it too")
	}
	return r, nil
}

func (r row) text(name string) string {
	if isNull(r[name]) {
		return ""
	}
	return textOf(r[name])
}

func (r row) number(name string) int64 {
	n, _ := strconv.ParseInt(r.text(name), 10, 64)
	return n
}

// hashBytes is what a column takes in a digest.
const hashBytes = 8

// subject is a shard that is being verified. It is safe for concurrent use.
type subject struct {
	*shard
	of *table
	// number starts its keys.
	number int
	// compared are today's columns, and keys those of the key.
	compared, keys []*column
	// names are all that its columns have had.
	names []string
	plans []versionPlan
}

// versionPlan says where one version's rows have each column.
type versionPlan struct {
	*version
	// has goes with the subject's names, and the others with its columns.
	has            []bool
	compared, keys []*field
}

func newSubject(t *table, s *shard, number int) *subject {
	u := &subject{shard: s, of: t, number: number}
	for _, c := range t.columns {
		if f := c.in(s, s.today()); f != nil && f.column != nil {
			u.compared = append(u.compared, c)
			if slices.Contains(s.today().Key, f.name) {
				u.keys = append(u.keys, c)
			}
		}
	}
	places := map[string]int{}
	for _, v := range s.versions {
		for _, f := range v.fields {
			if _, known := places[f.name]; f.column != nil && !known {
				places[f.name] = len(u.names)
				u.names = append(u.names, f.name)
			}
		}
	}
	for _, v := range s.versions {
		p := versionPlan{version: v, has: make([]bool, len(u.names))}
		for _, f := range v.fields {
			if i, known := places[f.name]; known {
				p.has[i] = true
			}
		}
		for _, c := range u.compared {
			p.compared = append(p.compared, c.in(s, v))
		}
		for _, c := range u.keys {
			p.keys = append(p.keys, c.in(s, v))
		}
		u.plans = append(u.plans, p)
	}
	return u
}

func (u *subject) latestPlan() *versionPlan { return &u.plans[len(u.plans)-1] }

// planOf goes by the names that a row has, and among versions with the same names by its position.
func (u *subject) planOf(r row) *versionPlan {
	found := u.latestPlan()
	if len(u.plans) == 1 {
		return found
	}
	has := make([]bool, len(u.names))
	for i, name := range u.names {
		_, has[i] = r[name]
	}
	matched := false
	for i := range u.plans {
		if p := &u.plans[i]; slices.Equal(p.has, has) && (!matched || !u.of.precedes(r, p.Change)) {
			found, matched = p, true
		}
	}
	return found
}

func (u *subject) value(r row, c *column, f *field) string {
	if f != nil {
		return canonical(r[f.name], f, c.encoding)
	}
	f = c.fillIn(u.shard)
	if f != nil {
		return canonical(f.fill, f, c.encoding)
	}
	return nullText
}

var digestSeed = maphash.MakeSeed()

// entryOf sums up a row.
func (u *subject) entryOf(r row, p *versionPlan, from origin) *entry {
	e := &entry{origin: from, key: binary.AppendUvarint(nil, uint64(u.number)), digest: make([]byte, 0, hashBytes*len(u.compared))}
	for i, c := range u.keys {
		e.key = appendCounted(e.key, []byte(u.value(r, c, p.keys[i])))
	}
	if from != fromMySQL {
		e.rank, e.deleted = u.of.rank(r), r.text(u.of.deleted) == u.of.deletedText
	}
	for i := 0; i < len(u.compared) && !e.deleted; i++ {
		e.digest = binary.BigEndian.AppendUint64(e.digest, maphash.String(digestSeed, u.value(r, u.compared[i], p.compared[i])))
	}
	return e
}

// splitKey returns the subject's number and the canonical values.
func splitKey(key []byte) (number int, values []string) {
	n, size := binary.Uvarint(key)
	for rest := key[size:]; len(rest) > 0; {
		var value []byte
		value, rest = cutCounted(rest)
		values = append(values, string(value))
	}
	return int(n), values
}

// differing names the columns in which two digests differ.
func (u *subject) differing(a, b []byte) (names []string) {
	for i, c := range u.compared {
		if at := i * hashBytes; string(a[at:at+hashBytes]) != string(b[at:at+hashBytes]) {
			names = append(names, c.name)
		}
	}
	return names
}

// describe shows a key as it lands.
func (u *subject) describe(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nullText:
			value = "NULL"
		case u.keys[i].kind == text:
			value = strconv.Quote(value)
		}
		parts[i] = fmt.Sprintf("%s=%s", u.keys[i].name, value)
	}
	return strings.Join(parts, " ")
}
