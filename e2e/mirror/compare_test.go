//go:build servers && long

package mirror_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// selectAs returns the expression that gives a MySQL column as the readers print it.
func selectAs(name, dataType string, precision int) string {
	withoutLastZeros := "IF(LOCATE('.', @), TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM @)), @)"
	expression := "@"
	switch {
	case dataType == "date":
		expression = "NULLIF(CONCAT(@), '0000-00-00')"
	case dataType == "datetime", dataType == "timestamp":
		expression = "NULLIF(DATE_FORMAT(@, '%Y-%m-%d %H:%i:%s.%f'), '0000-00-00 00:00:00.000000')"
	case dataType == "time", dataType == "decimal" && precision > 38:
		expression = withoutLastZeros
	case dataType == "bit" && precision == 1:
		expression = "ELT(@ + 1, 'false', 'true')"
	case dataType == "bit", dataType == "year":
		expression = "CAST(@ AS UNSIGNED)"
	case dataType == "float":
		expression = "@ * 1e0"
	case strings.HasSuffix(dataType, "binary"), strings.HasSuffix(dataType, "blob"), dataType == "point", dataType == "geometry":
		expression = "LOWER(HEX(@))"
	}
	return "COALESCE(" + strings.ReplaceAll(expression, "@", "`"+name+"`") + ", 'NULL')"
}

// inMySQL returns the rows of a table's shards, each as a line of name=value. isFloat tells the columns to compare as numbers.
func (p *pipeline) inMySQL(t *testing.T, table string, columns []string) (lines []string, isFloat map[string]bool) {
	expressions, isFloat := map[string]map[string]string{}, map[string]bool{}
	for _, c := range p.db.Query(t, "SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, COALESCE(NUMERIC_PRECISION, 0) FROM information_schema.COLUMNS "+
		"WHERE TABLE_SCHEMA = '"+p.name+"' AND TABLE_NAME RLIKE '^"+table+"(_[0-9]+)?$'") {
		if expressions[c[0]] == nil {
			expressions[c[0]] = map[string]string{"__table": "'" + c[0] + "'"}
		}
		precision, _ := strconv.Atoi(c[3])
		expressions[c[0]][c[1]], isFloat[c[1]] = selectAs(c[1], c[2], precision), c[2] == "float" || c[2] == "double"
		if !slices.Contains(columns, c[1]) {
			lines = append(lines, "the column "+c[1])
		}
	}
	for shard, byName := range expressions {
		var list []string
		for _, name := range columns {
			list = append(list, cmp.Or(byName[name], "'NULL'"))
		}
		for _, row := range p.db.Query(t, "SELECT /*+ SET_VAR(time_zone = '+00:00') */ "+strings.Join(list, ", ")+" FROM "+p.name+"."+shard) {
			lines = append(lines, lineOf(columns, row, isFloat))
		}
	}
	for _, name := range columns {
		if _, inMySQL := isFloat[name]; !inMySQL && name != "__table" && len(expressions) > 0 {
			lines = append(lines, "no column "+name)
		}
	}
	return lines, isFloat
}

func lineOf(columns, values []string, isFloat map[string]bool) (line string) {
	for i, name := range columns {
		value := values[i]
		if number, err := strconv.ParseFloat(value, 64); err == nil && isFloat[name] {
			value = fmt.Sprint(number)
		}
		line += name + "=" + value + " "
	}
	return line
}

// compare fails unless a reader gives MySQL's columns and rows.
func (p *pipeline) compare(t *testing.T, reader testenv.IcebergReader, table string) error {
	answer, err := reader.Session.Query(t.Context(), "SELECT * FROM "+p.name+"."+table)
	if err != nil {
		return err
	}
	for i, name := range slices.Backward(slices.Clone(answer.Columns)) {
		if strings.HasPrefix(name, "__") && name != "__table" {
			answer.Columns = slices.Delete(answer.Columns, i, i+1)
			for k, row := range answer.Rows {
				answer.Rows[k] = slices.Delete(row, i, i+1)
			}
		}
	}
	want, isFloat := p.inMySQL(t, table, answer.Columns)
	surplus := map[string]int{}
	for _, row := range answer.Rows {
		surplus[lineOf(answer.Columns, row, isFloat)]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var differences []error
	for line, count := range surplus {
		if count != 0 && len(differences) < 10 {
			differences = append(differences, fmt.Errorf("%s has %+d of %s", table, count, line))
		}
	}
	return errors.Join(differences...)
}

// awaitEqual waits until tables are not suspect, and have MySQL's rows.
func (p *pipeline) awaitEqual(t *testing.T, reader testenv.IcebergReader, tables ...string) {
	t.Helper()
	for _, table := range tables {
		var compared int64
		var last error
		p.await(t, table, func(m *iceberg.Metadata) error {
			if summary := m.Head().Summary; summary.Get("millrace.suspect") != "false" {
				return fmt.Errorf("%s is suspect: %s", table, summary.Get("millrace.suspect.cause"))
			}
			if compared != m.HeadID() {
				compared, last = m.HeadID(), p.compare(t, reader, table)
			}
			return last
		})
	}
}
