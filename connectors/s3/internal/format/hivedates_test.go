//go:build servers && hive

package format

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func TestHiveReadsADateBefore1582(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeStruct, Name: "t", Fields: []connect.Field{
		{Name: "d", Schema: &connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate}},
	}}
	row := &connect.Struct{Schema: schema, Values: []connect.Value{connect.Int32(-354285)}}
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		dir, script := t.TempDir(), ""
		for _, name := range []string{"Avro", "Parquet"} {
			f := views(t, connect.Props{"format.class": name + "Format"})[0].Format
			if err := errors.Join(os.Mkdir(filepath.Join(dir, name), 0o700),
				os.WriteFile(filepath.Join(dir, name, "object"+f.Extension()), encode(t, f, 1, schema, row.Value()), 0o600)); err != nil {
				t.Fatal(err)
			}
			script += strings.ReplaceAll("CREATE EXTERNAL TABLE in_# (d DATE) STORED AS # LOCATION '${system:user.dir}/#'; SELECT d FROM in_#;\n", "#", name)
		}
		command, err := servers.HiveCommand(t.Context(), version)
		if err != nil {
			t.Fatal(err)
		}
		var stderr strings.Builder
		hive := exec.CommandContext(t.Context(), command[0], append(command[1:], "-e", script)...)
		hive.Dir, hive.Stderr = dir, &stderr
		if out, err := hive.Output(); err != nil || string(out) != "1000-01-01\n1000-01-01\n" {
			t.Errorf("Hive %s gave %q, %v\n%s", version, out, err, &stderr)
		}
	}
}
