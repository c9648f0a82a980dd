//go:build compat

package millracesmt_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// This release of Canal needs MySQL 8.0, for SHOW MASTER STATUS and native passwords.
func TestCanalGivesTheRecordedMessages(t *testing.T) {
	jars, err := servers.CanalJars(t.Context())
	check(t, err)
	db := testenv.StartMySQL(t, testenv.MySQLVersion("8.0"), testenv.GTIDs(false))
	db.Exec(t, "CREATE DATABASE shop", "CREATE USER canal IDENTIFIED WITH mysql_native_password BY 'canal'", "GRANT ALL ON *.* TO canal")
	start := db.Query(t, "SHOW MASTER STATUS")[0]
	db.Exec(t, append(readLines(t, "testdata/canal/changes.sql"), "DROP DATABASE IF EXISTS the_end")...)
	output := filepath.Join(t.TempDir(), "messages")
	if *javatest.Record {
		output = canalMessages
	}
	if log, err := exec.CommandContext(t.Context(), "java", "-Dfile.encoding=UTF-8", "-Duser.timezone=Asia/Shanghai", "-cp", filepath.Join(jars, "*"),
		"testdata/canal/Capture.java", fmt.Sprint(db.Port), "canal", "canal", start[0], start[1], output).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	if got := readLines(t, output); !slices.Equal(got, readLines(t, canalMessages)) {
		t.Errorf("Canal gives %s", got)
	}
}
