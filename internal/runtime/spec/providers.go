package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// Providers is the worker's config providers by name.
type Providers map[string]provider

// provider looks up the secret of ${name:path:key}.
type provider interface {
	connect.Configurable
	lookup(path, key string) (value string, found bool, err error)
}

// ParseProviders reads the config.providers settings of a worker.
func ParseProviders(worker connect.Props) (Providers, error) {
	p := &parser{props: worker}
	var names []string
	p.define("", "", func(d *connect.ConfigDef) { d.List(&names, "config.providers", "The names of the config providers.") })
	providers := Providers{}
	for _, name := range names {
		prefix := "config.providers." + name + "."
		class := worker.Get(prefix + "class")
		switch strings.ToLower(class[strings.LastIndexByte(class, '.')+1:]) {
		case "fileconfigprovider":
			providers[name] = &fileProvider{}
		case "directoryconfigprovider":
			providers[name] = &directoryProvider{}
		case "envvarconfigprovider":
			providers[name] = &envProvider{}
		default:
			p.reject(prefix+"class", "expected FileConfigProvider, DirectoryConfigProvider or EnvVarConfigProvider")
			continue
		}
		p.define("", prefix+"param.", providers[name].Define)
	}
	if len(p.problems) > 0 {
		return nil, &connect.ConfigError{Problems: p.problems}
	}
	return providers, nil
}

// allowedPaths is the folders and files that a provider may read. If it is empty, all are allowed.
type allowedPaths []string

func (a *allowedPaths) Define(d *connect.ConfigDef) {
	d.List((*[]string)(a), "allowed.paths", "The folders and files that may be read. Unset allows all.")
}

func (a allowedPaths) read(path string) ([]byte, error) {
	inside := func(allowed string) bool {
		rest, err := filepath.Rel(allowed, path)
		return err == nil && filepath.IsLocal(rest)
	}
	if len(a) > 0 && !slices.ContainsFunc(a, inside) {
		return nil, fmt.Errorf("%s is outside the provider's allowed.paths", path)
	}
	const maxBytes = 1 << 20
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return nil, fmt.Errorf("%s is not a plain file of at most 1 MiB", path)
	}
	return os.ReadFile(filepath.Clean(path))
}

type fileProvider struct{ allowedPaths }

func (f *fileProvider) lookup(path, key string) (string, bool, error) {
	text, err := f.read(path)
	if err != nil {
		return "", false, err
	}
	props, err := ParseProperties(text)
	if err != nil {
		return "", false, fmt.Errorf("%s is not a properties file: %w", path, err)
	}
	value, found := props[key]
	return value, found, nil
}

type directoryProvider struct{ allowedPaths }

func (f *directoryProvider) lookup(path, key string) (string, bool, error) {
	if key != filepath.Base(key) {
		return "", false, nil
	}
	text, err := f.read(filepath.Join(path, key))
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	return string(text), err == nil, err
}

type envProvider struct{ allowed *javaregex.Regex }

func (e *envProvider) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &e.allowed, "allowlist.pattern", "A regex of the variables that may be read.", javaregex.CompileRegex).Default(".*")
}

func (e *envProvider) lookup(path, key string) (string, bool, error) {
	if path != "" {
		return "", false, errors.New("environment variables have no path; write ${provider:NAME}")
	}
	if allowed, err := e.allowed.Matches(key); err != nil || !allowed {
		return "", false, err
	}
	value, found := os.LookupEnv(key)
	return value, found, nil
}
