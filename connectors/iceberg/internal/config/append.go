package config

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// The settings that messages name.
const (
	TablesSetting     = "iceberg.tables"
	DynamicSetting    = "iceberg.tables.dynamic-enabled"
	RouteFieldSetting = "iceberg.tables.route-field"
	CreateSetting     = "iceberg.tables.auto-create-enabled"
	EvolveSetting     = "iceberg.tables.evolve-schema-enabled"

	partitionSetting = "iceberg.tables.default-partition-by"
	tablePrefix      = "iceberg.table."
	branchRemedy     = "remove it: the sink writes only to the branch main"
)

// Append holds the settings of a sink that appends.
type Append struct {
	Tables  []ListedTable
	Dynamic bool
	// RouteField is the path of the field that chooses a record's tables, or nil.
	RouteField                              []string
	Create, Evolve, ForceOptional, FoldCase bool
	// SkipMissingTables and SkipUnknownFields mean that the config itself turns Create or Evolve off, and so accepts the loss.
	SkipMissingTables, SkipUnknownFields bool

	partitionBy string
	perTable    connect.Props
}

// ListedTable is an entry of iceberg.tables.
type ListedTable struct {
	Name iceberg.Name
	// Route is nil if the table has no route-regex.
	Route *javaregex.Regex
}

func (a *Append) define(d *connect.ConfigDef, isMirror func() bool) {
	var (
		names      []string
		routeField string
	)
	d.List(&names, TablesSetting, "The tables to append to, as NAMESPACE.TABLE. Without a route field, each record goes to all of them.")
	d.Bool(&a.Dynamic, DynamicSetting, "Append each record to the table that its route field names, in lower case.").Default("false")
	d.String(&routeField, RouteFieldSetting, "The field that chooses a record's tables. Dots lead into structs. "+
		"A listed table takes the records whose value matches its iceberg.table.NAME.route-regex.")
	d.Bool(&a.Create, CreateSetting, "Create a missing table from its first record. If this is not set, a record for a missing table is an error. "+
		"If it is false, dynamic routing drops such a record.")
	d.Bool(&a.Evolve, EvolveSetting, "Add and widen columns as the records need. If this is not set, a value in a field without a column is an error. "+
		"If it is false, such a field is left out.")
	d.Bool(&a.ForceOptional, "iceberg.tables.schema-force-optional", "Make every new column optional.").Default("false")
	d.Bool(&a.FoldCase, "iceberg.tables.schema-case-insensitive", "Match fields to columns in any letter case, unless the table has a name mapping.").Default("false")
	d.String(&a.partitionBy, partitionSetting, "The partitions of a new table, such as region, day(ts), bucket(id, 16). "+
		"iceberg.table.NAME.partition-by overrides it for one table.")
	d.String(new(string), "iceberg.tables.default-id-columns", "Has no effect, as in Java's sink.")
	d.Rule(func() {
		a.perTable = d.Props().Under(tablePrefix)
		for name := range a.perTable {
			if branch := a.perTable.Get(name); hasSuffixFold(name, ".commit-branch") && branch != "" && branch != iceberg.MainBranch {
				d.Reject(tablePrefix+name, "not supported by Millrace; "+branchRemedy)
			}
		}
		if routeField != "" {
			a.RouteField = strings.Split(routeField, ".")
		}
		a.SkipMissingTables, a.SkipUnknownFields = d.IsSet(CreateSetting) && !a.Create, d.IsSet(EvolveSetting) && !a.Evolve
		if isMirror() {
			a.refuseInMirror(d, names)
		} else {
			a.listTables(d, names)
		}
	})
}

func hasSuffixFold(name, suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }

func (a *Append) listTables(d *connect.ConfigDef, names []string) {
	switch {
	case a.Dynamic && len(names) > 0:
		d.Reject(TablesSetting, "cannot be set together with "+DynamicSetting+"; remove one of them")
	case a.Dynamic && a.RouteField == nil:
		d.Reject(RouteFieldSetting, "a value is required with "+DynamicSetting+": the field that holds each record's table")
	case !a.Dynamic && len(names) == 0:
		d.Reject(TablesSetting, "list the tables to append to, or set "+DynamicSetting+"; "+mirrorRemedy)
	}
	for i, text := range names {
		name, ok := iceberg.ParseName(text)
		if !ok || slices.Contains(names[:i], text) {
			d.Reject(TablesSetting, "expected each table once, as NAMESPACE.TABLE, but found "+text)
		}
		table := ListedTable{Name: name}
		if pattern := a.perTable.Get(text + ".route-regex"); pattern != "" {
			var err error
			table.Route, err = javaregex.CompileRegex(pattern)
			if err != nil {
				d.Reject(tablePrefix+text+".route-regex", err.Error())
			}
		}
		a.Tables = append(a.Tables, table)
	}
	if len(names) > 0 && a.RouteField != nil && !slices.ContainsFunc(a.Tables, func(t ListedTable) bool { return t.Route != nil }) {
		d.Reject(RouteFieldSetting, "no table has a route-regex, so every record would be dropped; set "+tablePrefix+names[0]+".route-regex")
	}
}

func (a *Append) refuseInMirror(d *connect.ConfigDef, names []string) {
	const namesTables = "a mirror names its tables after their topics; remove it"
	refuse := func(isSet bool, name, reason string) {
		if isSet {
			d.Reject(name, reason)
		}
	}
	refuse(len(names) > 0, TablesSetting, namesTables)
	refuse(a.Dynamic, DynamicSetting, namesTables)
	refuse(a.RouteField != nil, RouteFieldSetting, namesTables)
	refuse(a.SkipMissingTables, CreateSetting, "a mirror always creates its tables; remove it")
	refuse(a.SkipUnknownFields, EvolveSetting, "a mirror always evolves its tables; remove it")
	const unpartitioned = "a mirror's tables are sorted by key, and have no partitions; remove it"
	refuse(a.partitionBy != "", partitionSetting, unpartitioned)
	for name := range a.perTable {
		refuse(hasSuffixFold(name, ".partition-by"), tablePrefix+name, unpartitioned)
		refuse(hasSuffixFold(name, ".route-regex"), tablePrefix+name, namesTables)
	}
}

// PartitionBy returns the partitions of a new table, and the setting that gives them.
func (a *Append) PartitionBy(table iceberg.Name) (text, setting string) {
	own := table.String() + ".partition-by"
	if text, isSet := a.perTable.Lookup(own); isSet {
		return text, tablePrefix + own
	}
	return a.partitionBy, partitionSetting
}
