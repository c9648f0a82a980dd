package position

import "slices"

// Within a MariaDB domain, numbers rise only among one server's transactions. A replica
// that writes takes the next number, and the primary then uses that number again.

// serverProgress says that a server's transactions up to a number are in a set, and no later ones.
type serverProgress struct {
	server uint32
	number uint64
}

func (e *sourceSet) latest() GTID { return GTID{e.source, e.server, e.spans[len(e.spans)-1].last} }

func (e *sourceSet) reached(server uint32) (number uint64, known bool) {
	if server == e.server {
		return e.latest().Number, true
	}
	if i := slices.IndexFunc(e.others, func(m serverProgress) bool { return m.server == server }); i >= 0 {
		return e.others[i].number, true
	}
	return 0, false
}

func (e *sourceSet) forget(server uint32) {
	e.others = slices.DeleteFunc(e.others, func(m serverProgress) bool { return m.server == server })
}

func (e *sourceSet) advance(g GTID) {
	if len(e.spans) > 0 && g.Server != e.server {
		e.forget(g.Server)
		e.others = append(e.others, serverProgress{e.server, e.latest().Number})
	}
	e.server = g.Server
	e.spans = append(e.spans[:0], span{1, g.Number})
}

// hasInDomain compares numbers across servers only if nothing is known of g's server,
// which then last wrote before this binlog began.
func (e *sourceSet) hasInDomain(g GTID) bool {
	if number, known := e.reached(g.Server); known {
		return g.Number <= number
	}
	return g.Number <= e.latest().Number
}

// covers reports whether e lies at or after o in their domain.
func (e *sourceSet) covers(o *sourceSet) bool {
	if _, known := e.reached(o.server); !known {
		if number, known := o.reached(e.server); known {
			return e.latest().Number > number
		}
	}
	return e.hasInDomain(o.latest())
}

// Latest returns a MariaDB domain's latest transaction.
func (s GTIDSet) Latest(domain string) (g GTID, found bool) {
	if i, found := s.search(domain); found {
		return s[i].latest(), true
	}
	return GTID{}, false
}

// Servers returns the last transaction of each server that is known in each MariaDB domain.
func (s GTIDSet) Servers() (last []GTID) {
	for _, e := range s {
		if !isDomain(e.source) {
			continue
		}
		for _, m := range e.others {
			last = append(last, GTID{e.source, m.server, m.number})
		}
		last = append(last, e.latest())
	}
	return last
}

// Reached returns the number of the last transaction that g's server has in g's domain, if that is known.
func (s GTIDSet) Reached(g GTID) (number uint64, known bool) {
	if i, found := s.search(g.Source); found {
		return s[i].reached(g.Server)
	}
	return 0, false
}

// Reach records that g is its server's last transaction before its domain's latest one.
func (s GTIDSet) Reach(g GTID) {
	if i, found := s.search(g.Source); found && s[i].server != g.Server {
		s[i].forget(g.Server)
		s[i].others = append(s[i].others, serverProgress{g.Server, g.Number})
	}
}

// Comparable reports whether it is certain which of two sets holds the other. It is not
// if a MariaDB domain's latest transactions are from two servers, and neither set knows of both.
func (s GTIDSet) Comparable(o GTIDSet) bool {
	for _, e := range s {
		if i, found := o.search(e.source); found && isDomain(e.source) {
			_, known := e.reached(o[i].server)
			if _, otherKnown := o[i].reached(e.server); !known && !otherKnown {
				return false
			}
		}
	}
	return true
}
