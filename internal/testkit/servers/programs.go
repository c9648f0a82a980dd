package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// DefaultMySQLVersion is the release series that runs unless a test asks for another.
const DefaultMySQLVersion = "8.4"

const linterVersion = "2.12.2"

// MySQLProgram returns the path of a mysqld of the given version, such as "8.4", "8.0.33" or MariaDB.
func MySQLProgram(ctx context.Context, version string) (string, error) {
	switch version {
	case MariaDB:
		return MariaDBProgram(ctx)
	case MariaDB11:
		return debianProgram(ctx, "trixie", "mariadb-server-core", "usr/sbin/mariadbd")
	}
	if path, ok := onPath(ctx, "mysqld", " Ver "+version); ok {
		return path, nil
	}
	pkg := "mysql-server"
	if strings.HasPrefix(version, "5.") {
		pkg = "mysql" // conda-forge split the server out at 8.0
	}
	return condaProgram(ctx, "mysqld", pkg+"="+version)
}

// MinIOProgram returns the path of minio.
func MinIOProgram(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("minio"); err == nil {
		return path, nil
	}
	return condaProgram(ctx, "minio", "minio-server")
}

// LinterProgram returns the path of a golangci-lint that reads version 2 of its configuration format.
func LinterProgram(ctx context.Context) (string, error) {
	if path, ok := onPath(ctx, "golangci-lint", " version 2."); ok {
		return path, nil
	}
	return condaProgram(ctx, "golangci-lint", "golangci-lint="+linterVersion)
}

// KcatProgram returns the path of kcat.
func KcatProgram(ctx context.Context) (string, error) {
	return systemProgram(ctx, "kcat", "kcat", "kcat")
}

// systemProgram finds a program that conda-forge lacks, and so comes from the system's packages.
func systemProgram(ctx context.Context, program, debianPackage, brewFormula string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil || os.Geteuid() != 0 {
		return "", fmt.Errorf("%s is not on PATH; install it with `sudo apt-get install %s` or `brew install %s`",
			program, debianPackage, brewFormula)
	}
	fmt.Fprintf(os.Stderr, "Installing %s with apt-get\n", debianPackage)
	install := []string{"install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=120", debianPackage}
	if err := run(ctx, "apt-get", "update"); err != nil {
		return "", err
	}
	if err := run(ctx, "apt-get", install...); err != nil {
		return "", err
	}
	return exec.LookPath(program)
}

// onPath finds a program whose --version output contains want.
func onPath(ctx context.Context, program, want string) (string, bool) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", false
	}
	out, err := exec.CommandContext(ctx, path, "--version").Output()
	return path, err == nil && strings.Contains(string(out), want)
}

func condaProgram(ctx context.Context, program, spec string) (string, error) {
	dir, err := cached(strings.ReplaceAll(spec, "=", "-"), func(dir string) error {
		for _, name := range []string{"micromamba", "mamba", "conda"} {
			if manager, err := exec.LookPath(name); err == nil {
				return run(ctx, manager, "create", "--yes", "--quiet", "--prefix", dir,
					"--override-channels", "--channel", "conda-forge", spec)
			}
		}
		return fmt.Errorf("it comes from conda-forge, and none of micromamba, mamba and conda is on PATH; "+
			"install micromamba (https://mamba.readthedocs.io), or put %s on PATH yourself", program)
	})
	return filepath.Join(dir, "bin", program), err
}

// pythonWith installs packages from PyPI into a virtual environment of their own.
func pythonWith(ctx context.Context, name string, requirements ...string) (string, error) {
	python := filepath.Join("bin", "python")
	dir, err := cached(name, func(dir string) error {
		if err := run(ctx, "python3", "-m", "venv", dir); err != nil {
			return err
		}
		return run(ctx, filepath.Join(dir, python), append([]string{"-m", "pip", "install", "--quiet"}, requirements...)...)
	})
	return filepath.Join(dir, python), err
}
