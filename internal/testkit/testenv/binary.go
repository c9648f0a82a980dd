package testenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Race reports whether the tests were built with the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binary returns the path of the millrace program. It is built once, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	return shared.binary.get(t, func() (string, error) {
		if err := dependOnSources(t.Context()); err != nil {
			return "", err
		}
		dir, err := os.MkdirTemp("", "millrace-binary-") //nolint:usetesting // It outlives the first test that asks.
		if err != nil {
			return "", err
		}
		binary, err := servers.BuildMillrace(t.Context(), dir, Race())
		if err != nil {
			return "", errors.Join(err, os.RemoveAll(dir))
		}
		return binary, nil
	}, func(binary string) error { return os.RemoveAll(filepath.Dir(binary)) })
}

// dependOnSources reads the module's folders, which makes `go test` drop its cached result when a file in them
// changes. It cannot see what the compiler reads for a binary that the test builds.
func dependOnSources(ctx context.Context) error {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("go env GOMOD: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		return err
	})
}
