// Package servers installs and runs the real programs that Millrace is tested against: Apache Kafka, MySQL, MinIO,
// Java's Connect worker and the millrace binary itself. Every server listens on a free loopback port and keeps its
// data in a temporary folder. Tests use it through package testenv.
//
// It supports the project's own tests, demo and benchmarks, and its API may change in any release.
package servers

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// cached returns the cache folder called name, after calling fill to make it if no earlier run has.
//
// A lock keeps other test processes out meanwhile. The folder is filled in place and marked last, not renamed into
// place, because conda packages record the path that they were installed at.
func cached(name string, fill func(dir string) error) (string, error) {
	dir, lock, err := lockInCache(name)
	if err != nil {
		return "", err
	}
	defer lock.Close()

	marker := filepath.Join(dir, ".complete")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "Installing %s into %s\n", name, filepath.Dir(dir))
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o600)
}

// lockInCache returns the path of an entry of the cache, which no other process uses until the lock is closed.
func lockInCache(name string) (path string, lock io.Closer, _ error) {
	root, err := cacheRoot()
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(root, name)
	file, err := os.Create(path + ".lock")
	if err != nil {
		return "", nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	if err != nil {
		return "", nil, errors.Join(fmt.Errorf("lock %s: %w", file.Name(), err), file.Close())
	}
	return path, file, nil
}

func cacheRoot() (string, error) {
	root := os.Getenv("MILLRACE_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set MILLRACE_CACHE to a folder for the test servers", err)
		}
		root = filepath.Join(user, "millrace")
	}
	if err := os.MkdirAll(root, 0o750); err != nil {
		return "", err
	}
	return filepath.Abs(root)
}

// fingerprint names a cache folder after what its content depends on.
func fingerprint(parts ...string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(strings.Join(parts, "\x00"))))
}

// run runs a program to its end. Its output is shown only if it fails.
func run(ctx context.Context, program string, args ...string) error {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, lastLines(string(out)))
	}
	return nil
}
