//go:build servers && deploy

package operate

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// The test clones the latest commit, not the work tree. In its own network, the commands can keep their ports.
func TestTheReadmesCommandsRunThePipeline(t *testing.T) {
	_, err := servers.MySQLProgram(t.Context(), servers.DefaultMySQLVersion)
	check(t, err)
	programs, err := servers.KubernetesPrograms(t.Context())
	check(t, err)
	if !testenv.Isolated(t) {
		return
	}
	clone, download := t.TempDir(), t.TempDir()
	run(t, nil, "git", "clone", "--quiet", "../..", clone)
	readme := filepath.Join(clone, "README.md")
	start := codeBlock(t, readme, "millrace dev &")

	t.Run("from a clone", func(t *testing.T) { checkCommands(t, clone, codeBlock(t, readme, "make build")+start) })
	t.Run("from an archive", func(t *testing.T) {
		name := "millrace-v9.8.7-linux-" + runtime.GOARCH
		run(t, nil, "make", "-C", clone, "dist", "VERSION=v9.8.7", "DIST="+download, "PLATFORMS=linux/"+runtime.GOARCH)
		run(t, nil, "sh", "-c", `cd "$0" && shasum --check millrace-v9.8.7.sha256`, download)
		checkCommands(t, download, codeBlock(t, readme, "tar -xzf")+start)
		if out := run(t, nil, filepath.Join(download, name, "millrace"), "--version"); !strings.Contains(out, "9.8.7") {
			t.Errorf("the version is %s", out)
		}
		run(t, nil, programs["helm"], "lint", "--strict", filepath.Join(download, name, "charts/millrace"))
	})
}

// checkCommands runs commands that start `millrace dev` and a mirror, and then has the mirror compared with MySQL.
func checkCommands(t *testing.T, dir, commands string) {
	t.Helper()
	db := testenv.StartMySQL(t)
	_, err := shop.Create(t.Context(), db.Server(), "mysql", 2, 5, 1)
	check(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:3306")
	check(t, err)
	testenv.Forward(t, listener, db.Addr())

	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	shell := exec.CommandContext(t.Context(), "bash", "-e", "-c", commands+"millrace verify shop-mysql shop-mirror\nmillrace status\n")
	shell.Dir, shell.Stdout, shell.Stderr = dir, log, log
	shell.Env, shell.SysProcAttr = append(os.Environ(), "TMPDIR="+t.TempDir(), "MILLRACE_SECRET_MYSQL_PASSWORD="+servers.MySQLPassword), &syscall.SysProcAttr{Setpgid: true}
	check(t, shell.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // The group is empty if the worker has failed.
		if t.Failed() {
			t.Log(read(t, log.Name()))
		}
	})
	check(t, shell.Wait())
	if out := read(t, log.Name()); !regexp.MustCompile(`orders: [1-9]\d* rows in MySQL.* 0 missing, 0 stale, 0 undeleted`).MatchString(out) {
		t.Error("verify has not compared the orders")
	}
}
