package warehouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// table is one directory of the bucket, and the MySQL tables that land in it.
type table struct {
	// name is the topic after the sink's transforms.
	name string
	// path is a sample of the directories below it.
	path   string
	shards []*shard
	roles
	columns []*column
}

// column is a column under today's name.
type column struct {
	name string
	encoding
	isKey bool
	// wrapsToday means that it is a BIGINT UNSIGNED in some shard; see [field.wraps].
	wrapsToday bool
	// ids holds its field's id in each shard that has it, by the shard's identity.
	ids map[[3]string]string
}

// tables returns the tables with the given names, or all that exist today.
func (p *pipeline) tables(ctx context.Context, names []string) ([]*table, error) {
	if err := p.sink.FindKeys(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", p.sink.name, err)
	}
	byName := map[string]*table{}
	for _, s := range p.sources {
		captured, err := s.Tables(ctx)
		if err == nil {
			err = p.place(s, captured, names, byName)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	maps.DeleteFunc(byName, func(_ string, t *table) bool { return len(t.live()) == 0 })
	for _, name := range names {
		if byName[name] == nil {
			return nil, fmt.Errorf("nothing lands in a directory %q; --table takes a topic's name after the sink's transforms", name)
		}
	}
	if len(byName) == 0 {
		return nil, fmt.Errorf("%s reads none of these sources' tables; check its topics or topics.regex", p.sink.name)
	}
	tables := slices.SortedFunc(maps.Values(byName), func(a, b *table) int { return strings.Compare(a.name, b.name) })
	for _, t := range tables {
		if err := t.settle(); err != nil {
			return nil, fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return tables, nil
}

func (p *pipeline) place(s *source, captured []*inspect.Table, wanted []string, into map[string]*table) error {
	conveyor, err := newConveyor(s, p.sink)
	if err != nil {
		return err
	}
	for _, c := range captured {
		sh := &shard{source: s, conveyor: conveyor, identity: [3]string{s.Prefix(), c.Database, c.Name}, dropped: c.Dropped}
		a, err := conveyor.sample(c.Versions[len(c.Versions)-1], false, nil)
		if err == nil && (a.line == nil || len(wanted) > 0 && !slices.Contains(wanted, a.record.Topic)) {
			continue
		}
		for _, definition := range c.Versions {
			if err == nil {
				err = sh.addVersion(definition)
			}
		}
		t := into[a.record.Topic]
		if t == nil && err == nil {
			t = &table{name: a.record.Topic}
			t.path, err = p.sink.Path(&a.record)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", sh.table(), err)
		}
		sh.topic, t.shards, into[t.name] = a.topic, append(t.shards, sh), t
	}
	return nil
}

func (t *table) live() []*shard {
	return slices.DeleteFunc(slices.Clone(t.shards), func(s *shard) bool { return s.dropped })
}

// settle finds the roles and the columns.
func (t *table) settle() error {
	live := t.live()
	for i, s := range live {
		found, err := s.findRoles()
		if err != nil {
			return err
		}
		if i > 0 && found != t.roles {
			return fmt.Errorf("%s and %s land with different added fields; give their sources the same add.fields", live[0], s)
		}
		t.roles = found
	}
	t.findColumns()
	return nil
}

// asOf returns the table as the history had it at a time, or nil if it had none.
func (t *table) asOf(at time.Time) *table {
	old := &table{name: t.name, path: t.path, roles: t.roles}
	for _, s := range t.shards {
		then := *s
		then.versions = slices.DeleteFunc(slices.Clone(s.versions), func(v *version) bool { return v.Recorded.After(at) })
		if len(then.versions) > 0 {
			old.shards = append(old.shards, &then)
		}
	}
	old.findColumns()
	if len(old.columns) == 0 {
		return nil
	}
	return old
}

// findColumns joins the shards' columns by name. Shards are seldom altered at once, so
// a name that one of them has given up stands for its successor in the others.
func (t *table) findColumns() {
	successors, byName := map[string]string{}, map[string]*column{}
	for _, s := range t.live() {
		for _, v := range s.versions {
			for _, f := range v.fields {
				if now := s.today().field(f.id); now != nil && !s.today().has(f.name) {
					successors[strings.ToLower(f.name)] = now.name
				}
			}
		}
	}
	for _, s := range slices.Concat(t.live(), t.shards) { // Dropped shards add no column.
		for _, f := range s.today().fields {
			name := f.name
			if successor := successors[strings.ToLower(name)]; successor != "" && !s.today().has(successor) {
				name = successor
			}
			c := byName[strings.ToLower(name)]
			if c == nil && s.dropped {
				continue
			} else if c == nil {
				c = &column{name: name, ids: map[[3]string]string{}}
				t.columns, byName[strings.ToLower(name)] = append(t.columns, c), c
			}
			c.ids[s.identity], c.isKey = f.id, c.isKey || !s.dropped && slices.Contains(s.today().Key, f.name)
			c.wrapsToday = c.wrapsToday || f.wraps()
		}
	}
	for _, c := range t.columns {
		for _, s := range t.shards {
			for _, v := range s.versions {
				if f := c.in(s, v); f != nil {
					c.encoding = c.widen(f.encoding)
				}
			}
		}
	}
}

// in returns the column's field in a version of a shard, or nil.
func (c *column) in(s *shard, v *version) *field { return v.field(c.ids[s.identity]) }

// fillIn returns the field whose fill stands for the column in a shard's older rows, or nil.
func (c *column) fillIn(s *shard) *field {
	if f := s.first(c.ids[s.identity]); f != nil && f.fill != nil {
		return f
	}
	return nil
}

// errNoKey is for a table that has changes, but no latest rows.
var errNoKey = errors.New("it has no key; name one in the source's message.key.columns")

// checkLatest says why the latest row of each key cannot be told from the files, if so.
func (t *table) checkLatest() error {
	for _, s := range t.live() {
		if len(s.today().Key) == 0 {
			return errNoKey
		}
		for _, name := range s.today().Key {
			if !s.today().has(name) {
				return fmt.Errorf("its key's column %s does not land; keep it in the rows, under that name", name)
			}
		}
	}
	switch {
	case t.deleted == "":
		return errors.New("deletes do not land; set delete.tombstone.handling.mode=rewrite on ExtractNewRecordState")
	case t.order == "" && !t.hasPosition():
		return errors.New("its rows do not say which is the latest; set millrace.source.order=true on the source, and add source.order to add.fields")
	}
	return t.checkShards()
}

// checkShards refuses rows that could be from either of two shards.
func (t *table) checkShards() error {
	seen := map[[3]string]*shard{}
	for _, s := range t.shards {
		if other := seen[t.landedIdentity(s)]; other != nil {
			return fmt.Errorf("the rows of %s and %s cannot be told apart; add name, db and table to add.fields", other, s)
		}
		seen[t.landedIdentity(s)] = s
	}
	return nil
}

// landedIdentity is as much of a shard's identity as its rows show.
func (t *table) landedIdentity(s *shard) (identity [3]string) {
	for i, name := range t.identity {
		if name != "" {
			identity[i] = s.identity[i]
		}
	}
	return identity
}

// changedAt returns when the history last changed any of the tables.
func changedAt(tables []*table) (latest time.Time) {
	for _, t := range tables {
		for _, s := range t.shards {
			if at := s.today().Recorded; at.After(latest) {
				latest = at
			}
		}
	}
	return latest
}
