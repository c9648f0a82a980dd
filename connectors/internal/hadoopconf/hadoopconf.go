// Package hadoopconf reads the XML files in which Hadoop and Hive keep their settings.
package hadoopconf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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

// Read returns the wanted properties that the named files of a folder set, with ${name} and ${env.NAME} filled in.
// A later file overrides an earlier one, and one that is missing sets nothing. dirSetting is the user's name for dir.
//
// Want only what is needed: other properties may refer to Java's system properties, which are not known here.
func Read(dir, dirSetting string, files []string, wanted func(name string) bool) (connect.Props, error) {
	all, found := map[string]string{}, connect.Props{}
	dir = strings.TrimSpace(dir)
	if dir == "" {
		return found, nil
	}
	for _, file := range files {
		path := filepath.Join(dir, file)
		properties, err := readProperties(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot read %s; correct it or %s: %w", path, dirSetting, err)
		}
		maps.Copy(all, properties)
	}
	for name, value := range all {
		if !wanted(name) {
			continue
		}
		expanded, err := expandReferences(value, all)
		if err != nil {
			return nil, fmt.Errorf("%s in the files of %s %w", name, dir, err)
		}
		found[name] = expanded
	}
	return found, nil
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
