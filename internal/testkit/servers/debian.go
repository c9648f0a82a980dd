package servers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// debianProgram unpacks a package of some Debian release, with all that it depends on, into the cache, and leaves the
// system as it is. It returns a script, next to the program, that runs the program with that release's own C library.
func debianProgram(ctx context.Context, release, pkg, program string) (string, error) {
	script := program + "-" + release
	dir, err := cached(pkg+"-"+release, func(dir string) error {
		if err := unpackDebian(ctx, dir, release, pkg); err != nil {
			return fmt.Errorf("it comes from Debian, and needs apt-get, dpkg-deb and debian-archive-keyring: %w", err)
		}
		loaders, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*-linux-gnu/ld-linux*")) // The pattern is well formed.
		if len(loaders) == 0 {
			return fmt.Errorf("%s of %s brings no dynamic loader", pkg, release)
		}
		text := fmt.Sprintf("#!/bin/sh\nexec '%s' --library-path '%s' '%s' \"$@\"\n", loaders[0], filepath.Dir(loaders[0]), filepath.Join(dir, program))
		return os.WriteFile(filepath.Join(dir, script), []byte(text), 0o700) //nolint:gosec // It is a program.
	})
	return filepath.Join(dir, script), err
}

func unpackDebian(ctx context.Context, dir, release, pkg string) error {
	state := filepath.Join(dir, "apt")
	defer os.RemoveAll(state)
	for _, folder := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(state, folder), 0o750); err != nil {
			return err
		}
	}
	source := "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian " + release + " main\n"
	if err := writeFile(filepath.Join(state, "sources.list"), source); err != nil {
		return err
	}
	options := []string{
		"-oDir::Etc::SourceList=" + filepath.Join(state, "sources.list"), "-oDir::Etc::SourceParts=-",
		"-oDir::State::Lists=" + filepath.Join(state, "lists"), "-oDir::State::status=" + os.DevNull,
		"-oDir::Cache=" + state, "-oDebug::NoLocking=true",
	}
	for _, command := range [][]string{{"update"}, {"install", "--yes", "--download-only", "--no-install-recommends", pkg}} {
		if err := run(ctx, "apt-get", append(command, options...)...); err != nil {
			return err
		}
	}
	archives, _ := filepath.Glob(filepath.Join(state, "archives", "*.deb")) // The pattern is well formed.
	for _, archive := range archives {
		if err := run(ctx, "dpkg-deb", "--extract", archive, dir); err != nil {
			return err
		}
	}
	return nil
}
