package servers

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// writeProperties writes a Java properties file. A later layer overrides an earlier one.
func writeProperties(path string, layers ...map[string]string) error {
	props := map[string]string{}
	for _, layer := range layers {
		maps.Copy(props, layer)
	}
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(props)) {
		text.WriteString(key + "=" + escape.Replace(props[key]) + "\n")
	}
	return writeFile(path, text.String())
}

// lastLines returns as much of the end of a log as belongs in an error message.
func lastLines(log string) string {
	const keep = 40
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
