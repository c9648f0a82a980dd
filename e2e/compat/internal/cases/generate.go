package cases

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Generate asks for random tables, values and ALTERs under random modes. A seed always gives the same case.
type Generate struct {
	Seed   uint64 `json:"seed"`
	Tables int    `json:"tables"`
}

type generator struct {
	*rand.Rand
	timeMode string
	steps    []Step
	names    int
}

type table struct {
	name    string
	columns []column // All but id, which stays the key.
	rows    int
}

type column struct {
	name, attributes string
	columnType
	nullable bool
}

func (c column) definition() string { return "`" + c.name + "` " + c.sql + c.attributes }

// fill gives the case its SQL, and the modes that its config leaves open. Two tables in three go through the snapshot,
// and the rest are created in the binlog, where Debezium learns of them from the DDL as it was typed.
func (spec Generate) fill(c *Case) {
	g := &generator{Rand: rand.New(rand.NewPCG(spec.Seed, 0))}
	config := g.modes()
	if c.Lossless {
		leaveUnset(config, c)
	}
	maps.Copy(config, c.Config)
	c.Config = config
	g.timeMode = fmt.Sprint(config["time.precision.mode"])

	g.add("SET sql_mode = 'NO_ENGINE_SUBSTITUTION'")
	g.add("SET GLOBAL time_zone = '%s'", pick(g, "+00:00", "+08:00", "-03:30"))
	g.add("SET time_zone = '%s'", pick(g, "+00:00", "+05:45"))
	g.add("CREATE DATABASE shop CHARACTER SET %s", pick(g, "utf8mb4", "utf8mb4", "latin1", "gbk"))
	g.add("USE shop")
	tables := make([]*table, spec.Tables)
	for i := range tables {
		if i%3 != 2 {
			tables[i] = g.create()
		}
	}
	c.Setup = g.steps
	g.steps = nil
	for _, t := range tables {
		if t == nil {
			t = g.create()
		}
		g.change(t)
		for range 1 + g.IntN(3) {
			g.alter(t)
			g.change(t)
		}
	}
	c.Stream = g.steps
}

func (g *generator) modes() Config {
	return Config{
		"decimal.handling.mode":         pick(g, "precise", "double", "string"),
		"bigint.unsigned.handling.mode": pick(g, "long", "precise"),
		"binary.handling.mode":          pick(g, "bytes", "base64", "base64-url-safe", "hex"),
		"time.precision.mode": pick(g, "adaptive_time_microseconds", "adaptive_time_microseconds", "connect",
			"microseconds", "nanoseconds", "isostring"),
		"include.schema.changes":                    pick(g, "true", "false"),
		"value.converter":                           "org.apache.kafka.connect.json.JsonConverter",
		"value.converter.decimal.format":            pick(g, "BASE64", "NUMERIC"),
		"value.converter.replace.null.with.default": pick(g, "true", "false"),
	}
}

// leaveUnset takes out the settings that can lose a value. Either both sides write a BIGINT UNSIGNED as a decimal, or
// the JSON is schemaless, where Millrace's default and Java's decimal give the same number.
func leaveUnset(config Config, c *Case) {
	const unsigned = "bigint.unsigned.handling.mode"
	delete(config, "value.converter.replace.null.with.default")
	if config[unsigned] == "long" {
		delete(config, unsigned)
		config["value.converter.schemas.enable"], config["value.converter.decimal.format"] = "false", "NUMERIC"
		c.JavaConfig = Config{unsigned: "precise"}
	}
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) add(format string, args ...any) {
	g.steps = append(g.steps, Step{Execute, fmt.Sprintf(format, args...)})
}

func (g *generator) newName(prefixes ...string) string {
	g.names++
	return fmt.Sprint(pick(g, prefixes...), g.names)
}

func (g *generator) newColumn() column {
	c := column{name: g.newName("c", "c", "Col_", "a b", "列"), columnType: g.columnType(), nullable: !g.oneIn(3)}
	if c.nullable {
		c.attributes = pick(g, "", " NULL")
	} else {
		c.attributes = " NOT NULL"
	}
	if c.literal != nil && g.oneIn(3) {
		c.attributes += " DEFAULT " + c.literal()
	}
	if g.oneIn(10) {
		c.attributes += " COMMENT 'it''s, (a) comment'"
	}
	return c
}

func (g *generator) create() *table {
	t := &table{name: g.newName("t")}
	var definitions []string
	for range 2 + g.IntN(7) {
		t.columns = append(t.columns, g.newColumn())
		definitions = append(definitions, t.columns[len(t.columns)-1].definition())
	}
	id := "id " + pick(g, "INT", "BIGINT", "SMALLINT UNSIGNED") + pick(g, " PRIMARY KEY", " NOT NULL UNIQUE", " NOT NULL")
	definitions = slices.Insert(definitions, g.IntN(len(definitions)+1), id)
	g.add("CREATE TABLE %s (%s)%s", t.name, strings.Join(definitions, ", "),
		pick(g, "", "", " DEFAULT CHARSET=utf8mb4", " CHARACTER SET latin1", " ENGINE=InnoDB COLLATE gbk_bin"))
	g.insert(t, 3)
	return t
}

func (g *generator) valueOf(c column) string {
	if c.nullable && g.oneIn(6) {
		return "NULL"
	}
	return c.value()
}

func (g *generator) insert(t *table, count int) {
	names := "id"
	for _, c := range t.columns {
		names += ", `" + c.name + "`"
	}
	rows := make([]string, count)
	for i := range rows {
		t.rows++
		rows[i] = fmt.Sprint("(", t.rows)
		for _, c := range t.columns {
			rows[i] += ", " + g.valueOf(c)
		}
		rows[i] += ")"
	}
	g.add("INSERT INTO %s (%s) VALUES %s", t.name, names, strings.Join(rows, ", "))
}

// change updates or deletes an older row too, whose before image shows what the last ALTER made of it.
func (g *generator) change(t *table) {
	older, c := 1+g.IntN(t.rows), pick(g, t.columns...)
	g.insert(t, 1+g.IntN(2))
	if g.oneIn(3) {
		g.add("DELETE FROM %s WHERE id = %d", t.name, older)
	} else {
		g.add("UPDATE %s SET `%s` = %s WHERE id = %d", t.name, c.name, g.valueOf(c), older)
	}
}
