package servers

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The account for capture. It has the grants that Debezium documents and no others.
const (
	MySQLUser     = "cdc"
	MySQLPassword = "cdc"
)

const mysqlAccounts = "CREATE USER '" + MySQLUser + "'@'%' IDENTIFIED BY '" + MySQLPassword + "';\n" +
	"GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '" + MySQLUser + "'@'%';\n"

// MySQLOptions adjusts a server. The zero value gives DefaultMySQLVersion with GTIDs on.
type MySQLOptions struct {
	Version string
	NoGTID  bool
	// Flags come last on mysqld's command line, so they override ours.
	Flags []string
}

// MySQL is a server with a row-based binlog, in UTC, whose root account has no password.
type MySQL struct {
	*Process
	Host string
	Port int
}

// StartMySQL starts a server with no user tables, an empty binlog and a UUID of its own. Its server id is its port.
func StartMySQL(ctx context.Context, opts MySQLOptions) (*MySQL, error) {
	program, err := MySQLProgram(ctx, cmp.Or(opts.Version, DefaultMySQLVersion))
	if err != nil {
		return nil, err
	}
	template, err := initializedMySQLFolder(ctx, program, opts)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	m := &MySQL{Host: loopback, Port: ports[0]}
	m.Process, err = launch(ctx, "mysql", func(p *Process) error {
		data, port := filepath.Join(p.Dir, "data"), strconv.Itoa(m.Port)
		p.command = append([]string{program}, mysqlFlags(data)...)
		p.command = append(p.command, "--bind-address="+loopback, "--port="+port, "--socket=mysql.sock",
			"--tmpdir="+p.Dir, "--server-id="+port, "--log-bin=binlog", "--sync-binlog=0")
		switch {
		case isMariaDB(opts.Version):
			p.command = append(p.command, "--binlog-format=ROW", "--log-slave-updates", mariaDBLogSize, mariaDBBase(program))
		case !opts.NoGTID:
			p.command = append(p.command, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
		}
		if opts.Version == "5.7" { // conda-forge's build does not find its error messages.
			p.command = append(p.command, "--lc-messages-dir="+filepath.Join(program, "../../share/mysql"))
		}
		p.command = append(p.command, opts.Flags...)
		p.ready = func(ctx context.Context) error { return m.Exec(ctx, "SELECT 1") }
		return os.CopyFS(data, os.DirFS(template))
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// mysqlFlags trade safety from power cuts for speed. Commits still survive a kill of the process.
func mysqlFlags(dataDir string) []string {
	flags := []string{
		"--no-defaults", "--datadir=" + dataDir, "--loose-mysqlx=OFF",
		"--character-set-server=utf8mb4", // conda-forge's build defaults to utf8mb3
		"--innodb-buffer-pool-size=64M", "--innodb-log-buffer-size=4M", "--loose-innodb-redo-log-capacity=16M",
		"--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync", "--innodb-doublewrite=0",
		"--innodb-use-native-aio=0", "--loose-innodb-log-writer-threads=OFF",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

// initializedMySQLFolder returns a data folder to copy, since initialising one takes several times as long.
func initializedMySQLFolder(ctx context.Context, program string, opts MySQLOptions) (string, error) {
	// This one setting must be the same at every start as at initialisation.
	fixed := slices.DeleteFunc(slices.Clone(opts.Flags), func(flag string) bool {
		return !strings.HasPrefix(strings.ReplaceAll(flag, "_", "-"), "--lower-case-table-names")
	})
	name := "mysql-data-" + fingerprint(slices.Concat([]string{program, mysqlAccounts}, mysqlFlags(""), fixed)...)
	dir, err := cached(name, func(dir string) error {
		data, accounts := filepath.Join(dir, "data"), filepath.Join(dir, "accounts.sql")
		if isMariaDB(opts.Version) {
			return initializeMariaDB(ctx, program, data, slices.Concat(mysqlFlags(data), fixed))
		}
		if err := writeFile(accounts, mysqlAccounts); err != nil {
			return err
		}
		args := slices.Concat(mysqlFlags(data), fixed, []string{"--initialize-insecure", "--init-file=" + accounts})
		if err := run(ctx, program, args...); err != nil {
			return err
		}
		return os.Remove(filepath.Join(data, "auto.cnf")) // It holds the server's UUID.
	})
	return filepath.Join(dir, "data"), err
}
