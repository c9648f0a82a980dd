package ddl

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// overlapsPart stands for the period in a key that is WITHOUT OVERLAPS. No column can have its name.
const overlapsPart = "\x00"

// indexEdit is what a statement asks of a table's indexes.
type indexEdit struct {
	added   []addedIndex
	dropped []string
	renamed [][2]string
	period  []string
}

type addedIndex struct {
	tabledef.Index
	// lenient is MariaDB's IF NOT EXISTS.
	lenient bool
}

// indexHead reads what lies between the kind of an index and its parts, or its table.
func (p *parser) indexHead(index *addedIndex) {
	p.acceptAny("KEY", "INDEX")
	index.lenient = p.accept("IF", "NOT", "EXISTS")
	hasType := func() bool { return p.at("USING") || p.at("TYPE") && p.ahead(1).isAny("BTREE", "HASH", "RTREE") }
	if !p.at("(") && !p.at("ON") && !hasType() {
		name := p.columnName()
		if index.Name != tabledef.Primary {
			index.Name = name
		}
	}
	for !p.atItemEnd() && !p.at("(") && !p.at("ON") {
		index.UsingHash = p.next().is("HASH")
	}
}

// indexBody reads an index's parts and options, and adds it to e.
func (p *parser) indexBody(e *edit, index addedIndex) (columns []string) {
	index.Columns, index.Prefixed = p.keyParts()
	for ; !p.atItemEnd(); p.skip() {
		index.UsingHash = index.UsingHash || p.at("USING", "HASH")
	}
	p.countClause(e)
	e.indexes.added = append(e.indexes.added, index)
	return index.Columns
}

// keyParts reads a key's columns. It returns none if a part is an expression.
func (p *parser) keyParts() (columns []string, prefixed bool) {
	p.expect("(")
	plain := true
	for more := true; more; more = p.accept(",") {
		switch {
		case p.at("("):
			plain = false
		case p.ahead(1).is("WITHOUT") && p.ahead(2).is("OVERLAPS"):
			p.name()
			columns = append(columns, overlapsPart)
		default:
			columns = append(columns, p.name())
			prefixed = prefixed || p.at("(")
		}
		if len(columns) > maxColumns {
			p.fail("a key has more than %d columns", maxColumns)
		}
		p.skipItem()
	}
	p.expect(")")
	if !plain {
		return nil, false
	}
	return columns, prefixed
}

// period reads on from PERIOD.
func (p *parser) period(e *edit) {
	p.accept("IF", "NOT", "EXISTS")
	p.expect("FOR")
	if !p.accept("SYSTEM_TIME") {
		p.name()
		e.indexes.period, _ = p.keyParts()
		slices.Reverse(e.indexes.period) // as the server orders them in an index
	}
}

func (e *edit) dropIndex(name string) {
	e.indexes.dropped = append(e.indexes.dropped, name)
	e.dropsPrimaryKey = e.dropsPrimaryKey || strings.EqualFold(name, tabledef.Primary)
}

func withPeriod(columns, period []string) []string {
	if i := slices.Index(columns, overlapsPart); i >= 0 {
		return slices.Concat(columns[:i], period, columns[i+1:])
	}
	return columns
}

func (e *edit) changeIndexes(t *tabledef.Table, l layout) {
	for _, name := range e.indexes.dropped {
		if i := findDropped(t.Indexes, name); i >= 0 {
			t.Indexes = slices.Delete(t.Indexes, i, i+1)
		}
	}
	var kept []tabledef.Index
	for _, index := range t.Indexes {
		if i := slices.IndexFunc(e.indexes.renamed, func(r [2]string) bool { return strings.EqualFold(r[0], index.Name) }); i >= 0 {
			index.Name = e.indexes.renamed[i][1]
		}
		hadColumns := len(index.Columns) > 0
		index.Columns = l.follow(index.Columns, l.keySuccessor)
		if len(index.Columns) > 0 || !hadColumns {
			kept = append(kept, index)
		}
	}
	const maxIndexes = 1 << 8 // Servers allow 64, or 128 if they were built for it.
	for _, added := range e.indexes.added[:min(len(e.indexes.added), maxIndexes)] {
		index := added.Index
		index.Columns = withPeriod(index.Columns, t.Period)
		base := index.Name
		if base == "" && len(index.Columns) > 0 {
			base = index.Columns[0]
		}
		base = cmp.Or(base, "functional_index")
		if added.lenient && findIndex(kept, base) >= 0 {
			continue
		}
		if index.Name == "" {
			index.Name = freeName(kept, base)
		}
		kept = append(kept, index)
	}
	t.Indexes = kept
}

func findIndex(indexes []tabledef.Index, name string) int {
	return slices.IndexFunc(indexes, func(index tabledef.Index) bool { return strings.EqualFold(index.Name, name) })
}

// findDropped finds the index that DROP INDEX names. It also finds a primary key whose DDL is not known, and
// an index that the server named a_2 and the catalog named a, because an untracked index already had that name.
func findDropped(indexes []tabledef.Index, name string) int {
	if i := findIndex(indexes, name); i >= 0 {
		return i
	}
	if strings.EqualFold(name, tabledef.Primary) {
		return findIndex(indexes, "")
	}
	base, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_")
	if i := findIndex(indexes, base); numbered && base != "" && i >= 0 && len(indexes[i].Columns) > 0 && strings.EqualFold(indexes[i].Columns[0], base) {
		return i
	}
	return -1
}

func freeName(indexes []tabledef.Index, base string) string {
	name := base
	for n := 2; findIndex(indexes, name) >= 0 || strings.EqualFold(name, tabledef.Primary); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}

// createIndex reads on from CREATE. If the index becomes the table's key, Debezium records the statement without CREATE.
func (a *applier) createIndex(replace bool) {
	index := addedIndex{Index: tabledef.Index{Unique: a.at("UNIQUE")}}
	a.acceptAny("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR")
	a.indexHead(&index)
	a.expect("ON")
	old := a.cat.Table(a.subjectName())
	a.skipWait()
	e := &edit{}
	if replace {
		e.dropIndex(index.Name)
	}
	if columns := a.indexBody(e, index); index.Unique && columns != nil {
		e.keys = append(e.keys, key{kind: uniqueKey, columns: columns, order: e.clauses})
	}
	offersKey := old != nil && len(old.Key) == 0 && len(e.keys) > 0
	if offersKey && !a.ctx.MariaDB && a.tokens[a.first].is("CREATE") {
		a.first++
	}
	a.editIndexes(old, e, offersKey)
}

// dropIndexStatement reads on from DROP INDEX.
func (a *applier) dropIndexStatement() {
	e := &edit{}
	a.accept("IF", "EXISTS")
	e.dropIndex(a.name())
	a.expect("ON")
	a.editIndexes(a.cat.Table(a.subjectName()), e, false)
}

// editIndexes records a change of the table only if the statement affects the key of its records.
func (a *applier) editIndexes(old *tabledef.Table, e *edit, offersKey bool) {
	sql := a.finish()
	if old == nil {
		return
	}
	t := a.edited(old, e)
	if t == nil {
		return
	}
	a.put(t)
	switch {
	case offersKey:
		a.record(Change{Kind: CreateIndex, ID: t.ID, Table: t, Before: old, SQL: sql})
	case !slices.Equal(old.Key, t.Key):
		a.record(Change{Kind: AlterTable, ID: t.ID, Table: t, Before: old, SQL: sql})
	case !reflect.DeepEqual(uniqueIndexes(old), uniqueIndexes(t)):
		a.fallback.Reindexed = t.ID
	}
}

func uniqueIndexes(t *tabledef.Table) (unique []tabledef.Index) {
	for _, index := range t.Indexes {
		if index.Unique {
			unique = append(unique, index)
		}
	}
	return unique
}
