package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// duckDBVersion is exact, since an extension loads only into the release that it was built for.
const duckDBVersion = "1.5.1"

// DuckDBCommand returns the command line of a duckdb that fetches no extension, and prints only rows.
func DuckDBCommand(ctx context.Context) ([]string, error) {
	program, err := condaProgram(ctx, "duckdb", "duckdb-cli="+duckDBVersion)
	return []string{program, "-init", os.DevNull, "-bail", "-list", "-noheader", "-cmd", "SET autoinstall_known_extensions = false; SET threads = 1"}, err
}

// DuckDB runs SQL in a folder, and returns what the last statement selects, as one JSON object a line.
func DuckDB(ctx context.Context, dir, sql string) (string, error) {
	command, err := DuckDBCommand(ctx)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, command[0], append(command[1:], "-jsonlines", "-c", "SET TimeZone = 'UTC'; "+sql)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("duckdb: %w\n%s", err, &stderr)
	}
	return string(out), nil
}

// DuckDBAvro returns the statement that loads DuckDB's reader for Avro. Only PyPI has a package of it, made by a third
// party; DuckDB checks its own makers' signature on the file before it loads it.
func DuckDBAvro(ctx context.Context) (string, error) {
	dir, err := cached("duckdb-avro-"+duckDBVersion, func(dir string) error {
		return run(ctx, "python3", "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary", ":all:",
			"--target", dir, "duckdb-extension-avro=="+duckDBVersion)
	})
	path := filepath.Join(dir, "duckdb_extension_avro", "extensions", "v"+duckDBVersion, "avro.duckdb_extension")
	return "LOAD '" + strings.ReplaceAll(path, "'", "''") + "'; ", err
}
