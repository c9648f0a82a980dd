package sqlgen

import (
	"fmt"
	"regexp"
	"strings"
)

// steps builds a query in which values have names, so that an expression is written and computed once however often
// it is used. The engines share no syntax for that but subqueries. All names are generated, so none is a column's.
type steps struct {
	// query is the subquery so far, without the values in layers.
	query string
	// layers holds named values. Each uses only those of earlier layers.
	layers [][]string
	// layerOf has the layer of each name in layers.
	layerOf map[string]int
	names   map[string]string
	count   int
}

func newSteps() *steps { return &steps{layerOf: map[string]int{}, names: map[string]string{}} }

var (
	valueName   = regexp.MustCompile(`\bv[0-9]+\b`)
	isValueName = regexp.MustCompile(`^v[0-9]+$`)
)

func (s *steps) newName() string {
	s.count++
	return fmt.Sprint("v", s.count)
}

// start selects the first values, and returns their names.
func (s *steps) start(from string, values ...string) (names []string) {
	list := make([]string, len(values))
	for i, value := range values {
		names = append(names, s.newName())
		list[i] = value + " AS " + names[i]
	}
	s.query = "SELECT " + strings.Join(list, ", ") + "\nFROM " + from
	return names
}

// let returns a name for an expression. The engine may compute it for any row, so it must not fail for any.
func (s *steps) let(expression string) string {
	if isValueName.MatchString(expression) {
		return expression
	}
	if name, found := s.names[expression]; found {
		return name
	}
	layer := 0
	for _, used := range valueName.FindAllString(expression, -1) {
		if below, found := s.layerOf[used]; found {
			layer = max(layer, below+1)
		}
	}
	if layer == len(s.layers) {
		s.layers = append(s.layers, nil)
	}
	name := s.newName()
	s.names[expression], s.layerOf[name] = name, layer
	s.layers[layer] = append(s.layers[layer], expression+" AS "+name)
	return name
}

// from returns what follows FROM in a query that uses the values so far.
func (s *steps) from() string {
	for _, layer := range s.layers {
		s.query = "SELECT *,\n  " + strings.Join(layer, ",\n  ") + "\nFROM (\n" + s.query + "\n) t"
	}
	s.layers, s.layerOf = nil, map[string]int{}
	return "(\n" + s.query + "\n) t"
}

// extend adds a clause, such as WHERE or a join, that may use the values so far.
func (s *steps) extend(clause string) { s.query = "SELECT * FROM " + s.from() + "\n" + clause }

// selection returns the whole query.
func (s *steps) selection(values []string) string {
	return "SELECT\n  " + strings.Join(values, ",\n  ") + "\nFROM " + s.from()
}
