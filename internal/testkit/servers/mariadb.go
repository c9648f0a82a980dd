package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// MariaDB is the MySQLOptions.Version that stands for the system's MariaDB, which always has GTIDs.
const MariaDB = "mariadb"

// MariaDB11 is the MySQLOptions.Version that stands for the MariaDB 11.8 of Debian 13.
const MariaDB11 = "mariadb11"

func isMariaDB(version string) bool { return version == MariaDB || version == MariaDB11 }

// mariaDBBase tells a MariaDB that is not installed in its usual place where its messages and charsets are.
func mariaDBBase(program string) string { return "--basedir=" + filepath.Join(program, "..", "..") }

// mariaDBLogSize keeps the data folder quick to copy.
const mariaDBLogSize = "--innodb-log-file-size=16M"

// MariaDBProgram returns the path of mariadbd.
func MariaDBProgram(ctx context.Context) (string, error) {
	path, err := systemProgram(ctx, "mariadbd", "mariadb-server-core", "mariadb")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// initializeMariaDB does the work of mariadb-install-db, whose helpers come only with the package that starts a service.
func initializeMariaDB(ctx context.Context, program, data string, flags []string) error {
	script := "CREATE DATABASE IF NOT EXISTS mysql;\nUSE mysql;\nSET @auth_root_socket=NULL;\n"
	for _, name := range []string{"system_tables", "performance_tables", "system_tables_data"} {
		pattern := filepath.Join(program, "..", "..", "share", "m*", "m*_"+name+".sql")
		found, _ := filepath.Glob(pattern) // The pattern is well formed.
		if len(found) == 0 {
			return fmt.Errorf("MariaDB has no %s", pattern)
		}
		text, err := os.ReadFile(found[0])
		if err != nil {
			return err
		}
		script += string(text)
	}
	if err := os.MkdirAll(data, 0o750); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, append(flags, mariaDBLogSize, mariaDBBase(program), "--bootstrap")...)
	cmd.Stdin = strings.NewReader(script + "FLUSH PRIVILEGES;\n" + mysqlAccounts)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("mariadbd: %w\n%s", err, lastLines(string(out)))
	}
	return nil
}
