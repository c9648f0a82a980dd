package layout

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
)

// The columns that a mirror adds. They have the names that the fields have in the guides' plain rows.
const (
	OrderColumn = "__source_order"
	// KeyColumn stands for each row's key while a table's shards have different keys.
	KeyColumn = "__key"
)

// ShardColumns hold the parts of a row's [table.ShardID], in a table that has had more than one shard.
var ShardColumns = []string{"__name", "__db", "__table"}

// maxTableName is the limit of Hive's metastore 3.
const maxTableName = 128

// TableNames returns the names that a routed topic's table may have, in order of preference.
// The last is its own, for when another topic has taken the plain one.
func TableNames(topic string) []string {
	plain := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return unicode.ToLower(r)
	}, topic)
	sum := sha256.Sum256([]byte(topic))
	suffix := fmt.Sprintf("_%x", sum[:4])
	unique := plain[:min(len(plain), maxTableName-len(suffix))] + suffix
	if len(plain) > maxTableName {
		return []string{unique}
	}
	return []string{plain, unique}
}

// reservedColumns are ours, and those that engines show beside a table's own.
var reservedColumns = append([]string{
	OrderColumn, KeyColumn, "_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number",
}, ShardColumns...)

// columnNames gives out names that differ in more than letter case.
type columnNames map[string]bool

func newColumnNames() columnNames {
	names := columnNames{}
	for _, name := range reservedColumns {
		names[name] = true
	}
	return names
}

func (n columnNames) take(name string) bool {
	isFree := !n[strings.ToLower(name)]
	n[strings.ToLower(name)] = true
	return isFree
}

// takeSimilar returns the safe form of a name, with a number if that is taken.
func (n columnNames) takeSimilar(name string) string {
	name = safeColumnName(name)
	candidate := name
	for i := 2; !n.take(candidate); i++ {
		candidate = fmt.Sprint(name, "_", i)
	}
	return candidate
}

// safeColumnName replaces the characters that Hive's metastore refuses or that engines take for a path.
func safeColumnName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || strings.ContainsRune(",:.;\\`", r) {
			return '_'
		}
		return r
	}, name)
}
