package store

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	maxFileBytes  = 4 << 20
	maxValueBytes = 64 << 10
	// maxSubstitutions is Hadoop's own limit for one value.
	maxSubstitutions = 20
)

// readCoreSite returns those of the named properties that Hadoop's core-site.xml sets,
// with ${name} and ${env.NAME} filled in. If dir is blank or has no core-site.xml, there are none.
func readCoreSite(dir string, names []string) (connect.Props, error) {
	wanted := connect.Props{}
	dir = strings.TrimSpace(dir)
	if dir == "" {
		return wanted, nil
	}
	path := filepath.Join(dir, "core-site.xml")
	all, err := readProperties(path)
	if errors.Is(err, fs.ErrNotExist) {
		return wanted, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s; correct it or HADOOP_CONF_DIR: %w", path, err)
	}
	for _, name := range names {
		value, set := connect.Props(all).Lookup(name)
		if !set {
			continue
		}
		wanted[name], err = expandReferences(value, all)
		if err != nil {
			return nil, fmt.Errorf("%s in %s %w", name, path, err)
		}
	}
	return wanted, nil
}

func readProperties(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var site struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	limited := &io.LimitedReader{R: file, N: maxFileBytes}
	err = xml.NewDecoder(limited).Decode(&site)
	if err != nil && limited.N == 0 {
		return nil, fmt.Errorf("it has more than %d bytes", maxFileBytes)
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not well-formed XML", syntax.Line) // the message might quote a secret
	}
	all := map[string]string{}
	for _, property := range site.Properties {
		all[strings.TrimSpace(property.Name)] = strings.TrimSpace(property.Value)
	}
	return all, err
}

func expandReferences(value string, all map[string]string) (string, error) {
	reference := regexp.MustCompile(`\$\{([^}$ ]+)\}`)
	for range maxSubstitutions {
		at := reference.FindStringSubmatchIndex(value)
		if at == nil {
			return value, nil
		}
		name := value[at[2]:at[3]]
		text, found := all[name]
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			text, found = os.LookupEnv(variable)
		}
		if !found {
			return "", fmt.Errorf("refers to ${%s}, which is not set", name)
		}
		value = value[:at[0]] + text + value[at[1]:]
		if len(value) > maxValueBytes {
			break
		}
	}
	return "", errors.New("has too many references, or refers to itself")
}
