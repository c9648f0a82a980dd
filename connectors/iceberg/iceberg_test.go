package iceberg

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

var (
	appending = connect.Props{"iceberg.catalog.type": "rest", "iceberg.catalog.uri": "http://127.0.0.1:1", "iceberg.tables": "db.t"}
	mirroring = appending.With(connect.Props{"iceberg.tables": "", "millrace.mirror.sources": "shop", "millrace.mirror.namespace": "db"})
)

func TestSettingsThatAreNotBuiltAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		base               connect.Props
		key, value, remedy string
	}{
		{appending, "iceberg.tables.upsert-mode-enabled", "true", "mirror mode"},
		{appending, "iceberg.tables.cdc-field", "_cdc.op", "mirror mode"},
		{appending, "iceberg.tables.default-commit-branch", "audit", "main"},
		{appending, "iceberg.table.db.t.commit-branch", "audit", "main"},
		{appending, "iceberg.control.group-id", "cg-control-x", "Tabular"},
		{appending, "iceberg.table.write-props.write.target-file-size-bytes", "1", "iceberg.tables.write-props"},
		{appending, "iceberg.tables.write-props.write.format.default", "orc", "Parquet"},
		{appending, "iceberg.tables.write-props.write.parquet.compression-codec", "lzo", "zstd"},
		{appending, "iceberg.tables.auto-create-props.format-version", "1", "2 or 3"},
		{appending, "iceberg.tables", "orders", "NAMESPACE.TABLE"},
		{appending, "iceberg.tables", "", "list the tables"},
		{appending, "iceberg.tables.route-field", "kind", "route-regex"},
		{appending, "iceberg.table.db.t.route-regex", "(", ""},
		{mirroring, "iceberg.tables", "db.t", "remove it"},
		{mirroring, "iceberg.tables.evolve-schema-enabled", "false", "always evolves"},
		{mirroring, "iceberg.tables.default-partition-by", "region", "no partitions"},
	} {
		problems := connect.Validate(&connector{}, c.base.With(connect.Props{c.key: c.value}))
		if len(problems) != 1 || problems[0].Key != c.key || !strings.Contains(problems[0].Reason, c.remedy) {
			t.Errorf("%s=%s: got %v, want a refusal with %q", c.key, c.value, problems, c.remedy)
		}
	}
}

func TestEachModeHasItsCommitInterval(t *testing.T) {
	harmless := connect.Props{"iceberg.tables.upsert-mode-enabled": "False", "iceberg.tables.default-commit-branch": "main", "iceberg.tables.default-id-columns": "id"}
	for want, props := range map[time.Duration]connect.Props{5 * time.Minute: appending.With(harmless), time.Minute: mirroring} {
		var c connector
		if err := connect.Parse(&c, props); err != nil || c.tables.CommitInterval != want {
			t.Errorf("got %v (%v), want %v", c.tables.CommitInterval, err, want)
		}
	}
}
