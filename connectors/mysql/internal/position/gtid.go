package position

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// GTID names one transaction. The zero GTID stands for none.
type GTID struct {
	// Source is a MySQL server's UUID, with ":tag" if tagged, or a MariaDB domain.
	Source string
	// Server is the id in the middle of a MariaDB GTID, and 0 for MySQL.
	Server uint32
	Number uint64
}

// IsZero reports whether g names no transaction.
func (g GTID) IsZero() bool { return g.Source == "" }

// Append appends g as its server prints it.
func (g GTID) Append(dst []byte) []byte {
	dst = append(dst, g.Source...)
	if isDomain(g.Source) {
		dst = append(strconv.AppendUint(append(dst, '-'), uint64(g.Server), 10), '-')
	} else {
		dst = append(dst, ':')
	}
	return strconv.AppendUint(dst, g.Number, 10)
}

func (g GTID) String() string { return string(g.Append(nil)) }

// Origin returns what gtid.source.includes matches: a UUID, or domain-server.
func (g GTID) Origin() string {
	if isDomain(g.Source) {
		return fmt.Sprintf("%s-%d", g.Source, g.Server)
	}
	return g.Source[:uuidLength]
}

const uuidLength = 36

func isDomain(source string) bool { return len(source) < uuidLength }

// GTIDSet is a set of transactions. On MariaDB it holds each domain's latest one, which
// stands for all before it in the binlog. Only Add and Reach change a set in place.
type GTIDSet []sourceSet

type sourceSet struct {
	source string
	server uint32
	spans  []span
	// others holds what is known of a MariaDB domain's other servers.
	others []serverProgress
}

// span runs from first to last, both included.
type span struct{ first, last uint64 }

// ParseGTIDSet reads a set in MySQL's or MariaDB's form. Debezium lists each server
// that has written to a domain, in no order; the highest number counts as the latest.
func ParseGTIDSet(text string) (GTIDSet, error) { return parseGTIDs(text, highestIsLatest) }

// ParseGTIDState reads a set as a server gives it. MariaDB lists a domain's latest GTID last.
func ParseGTIDState(text string) (GTIDSet, error) { return parseGTIDs(text, lastIsLatest) }

// domainOrder says which of the GTIDs that a text lists for one MariaDB domain is the latest.
type domainOrder int

const (
	highestIsLatest domainOrder = iota
	lastIsLatest
)

func parseGTIDs(text string, order domainOrder) (GTIDSet, error) {
	var set GTIDSet
	for part := range strings.SplitSeq(strings.ToLower(text), ",") {
		part = strings.TrimSpace(part)
		if part != "" && !set.parseUUID(part) && !set.parseDomain(part, order) {
			return nil, fmt.Errorf("%q is neither UUID:FIRST-LAST nor MariaDB's DOMAIN-SERVER-NUMBER", part)
		}
	}
	return set, nil
}

func (s *GTIDSet) parseUUID(text string) bool {
	id, rest, found := strings.Cut(text, ":")
	if !found || len(id) != uuidLength || uuid.Validate(id) != nil {
		return false
	}
	source := id
	for part := range strings.SplitSeq(rest, ":") {
		if part != "" && (part[0] == '_' || part[0] >= 'a') {
			source = id + ":" + part
			continue
		}
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 63)
		last, err2 := strconv.ParseUint(to, 10, 63)
		if err1 != nil || err2 != nil || first == 0 || last < first {
			return false
		}
		s.entry(source).add(span{first, last})
	}
	return true
}

func (s *GTIDSet) parseDomain(text string, order domainOrder) bool {
	parts := strings.Split(text, "-")
	if len(parts) != 3 {
		return false
	}
	domain, err1 := strconv.ParseUint(parts[0], 10, 32)
	server, err2 := strconv.ParseUint(parts[1], 10, 32)
	number, err3 := strconv.ParseUint(parts[2], 10, 63)
	if err1 != nil || err2 != nil || err3 != nil {
		return false
	}
	g := GTID{strconv.FormatUint(domain, 10), uint32(server), number}
	if latest, found := s.Latest(g.Source); order == lastIsLatest || !found || latest.Number < g.Number {
		s.Add(g)
	} else {
		s.Reach(g)
	}
	return true
}

func (s GTIDSet) search(source string) (int, bool) {
	return slices.BinarySearchFunc(s, source, func(e sourceSet, source string) int { return cmp.Compare(e.source, source) })
}

func (s *GTIDSet) entry(source string) *sourceSet {
	i, found := s.search(source)
	if !found {
		*s = slices.Insert(*s, i, sourceSet{source: source})
	}
	return &(*s)[i]
}

func (e *sourceSet) add(added span) {
	from := len(e.spans)
	for from > 0 && e.spans[from-1].last+1 >= added.first {
		from--
	}
	to := from
	for ; to < len(e.spans) && e.spans[to].first <= added.last+1; to++ {
		added = span{min(added.first, e.spans[to].first), max(added.last, e.spans[to].last)}
	}
	e.spans = slices.Replace(e.spans, from, to, added)
}

// Add puts g in the set, unless it is zero.
func (s *GTIDSet) Add(g GTID) {
	if g.IsZero() {
		return
	}
	e := s.entry(g.Source)
	if isDomain(g.Source) {
		e.advance(g)
		return
	}
	e.add(span{g.Number, g.Number})
}

// Has reports whether g is in the set.
func (s GTIDSet) Has(g GTID) bool {
	i, found := s.search(g.Source)
	if found && isDomain(g.Source) {
		return s[i].hasInDomain(g)
	}
	return found && slices.ContainsFunc(s[i].spans, func(r span) bool { return r.first <= g.Number && g.Number <= r.last })
}

// Clone returns a set that changes independently of s.
func (s GTIDSet) Clone() GTIDSet {
	clone := slices.Clone(s)
	for i := range clone {
		clone[i].spans, clone[i].others = slices.Clone(clone[i].spans), slices.Clone(clone[i].others)
	}
	return clone
}

// Union returns the transactions that are in either set.
func (s GTIDSet) Union(o GTIDSet) GTIDSet {
	union := s.Clone()
	for _, from := range o.Minus(s) {
		e := union.entry(from.source)
		if isDomain(from.source) {
			*e = from
			continue
		}
		for _, r := range from.spans {
			e.add(r)
		}
	}
	return union
}

// Minus returns the transactions of s that o lacks.
func (s GTIDSet) Minus(o GTIDSet) GTIDSet {
	var rest GTIDSet
	for _, e := range s.Clone() {
		switch i, found := o.search(e.source); {
		case !found:
		case isDomain(e.source):
			if o[i].covers(&e) {
				continue
			}
		default:
			for _, removed := range o[i].spans {
				e.spans = without(e.spans, removed)
			}
		}
		if len(e.spans) > 0 {
			rest = append(rest, e)
		}
	}
	return rest
}

func without(spans []span, removed span) []span {
	var rest []span
	for _, r := range spans {
		if r.first < removed.first {
			rest = append(rest, span{r.first, min(r.last, removed.first-1)})
		}
		if r.last > removed.last {
			rest = append(rest, span{max(r.first, removed.last+1), r.last})
		}
	}
	return rest
}

// From returns the part of s whose [GTID.Origin] is accepted.
func (s GTIDSet) From(accept func(origin string) bool) GTIDSet {
	return slices.DeleteFunc(s.Clone(), func(e sourceSet) bool {
		return !accept(GTID{Source: e.source, Server: e.server}.Origin())
	})
}

// Count returns the number of transactions.
func (s GTIDSet) Count() (n uint64) {
	for _, e := range s {
		for _, r := range e.spans {
			n += r.last - r.first + 1
		}
	}
	return n
}

// String returns the form in which Debezium stores a set.
func (s GTIDSet) String() string {
	text := make([]byte, 0, 128)
	for i, e := range s {
		sameUUID := i > 0 && !isDomain(e.source) && strings.HasPrefix(s[i-1].source, e.source[:uuidLength])
		if i > 0 && !sameUUID {
			text = append(text, ',')
		}
		switch {
		case isDomain(e.source):
			text = GTID{e.source, e.server, e.spans[len(e.spans)-1].last}.Append(text)
			continue
		case sameUUID:
			text = append(text, e.source[uuidLength:]...)
		default:
			text = append(text, e.source...)
		}
		for _, r := range e.spans {
			text = strconv.AppendUint(append(text, ':'), r.first, 10)
			text = strconv.AppendUint(append(text, '-'), r.last, 10)
		}
	}
	return string(text)
}

// Contains reports whether s has every transaction of o.
func (s GTIDSet) Contains(o GTIDSet) bool {
	// Most sets have one range for each source, and Minus allocates.
	needsMinus := func(e sourceSet) bool {
		i, found := s.search(e.source)
		return !found || isDomain(e.source) || len(e.spans) != 1 || len(s[i].spans) == 0 ||
			e.spans[0].first < s[i].spans[0].first || e.spans[0].last > s[i].spans[0].last
	}
	return !slices.ContainsFunc(o, needsMinus) || len(o.Minus(s)) == 0
}
