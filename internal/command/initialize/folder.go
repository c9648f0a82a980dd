package initialize

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup"
)

// recordFile holds the checksum of each file as the command last wrote it, which tells an edited file from an outdated one.
const recordFile = ".millrace-init"

// outcome is what becomes of one file.
type outcome string

const (
	written   outcome = "Wrote"
	unchanged outcome = "Unchanged:"
	// kept is an edited file, in which the command has nothing new to write.
	kept outcome = "Kept, with its edits:"
	// conflict is a file that both a person and the command would change.
	conflict outcome = "Edited"
)

// decide takes the checksums of a file as it is, as it was last written, and as it is wanted. The first two may be empty.
func decide(present, recorded, wanted string, overwrite bool) outcome {
	switch {
	case present == wanted:
		return unchanged
	case present == "", present == recorded, overwrite:
		return written
	case recorded == wanted:
		return kept
	}
	return conflict
}

// writeFolder returns the files' paths by their outcome. If it refuses one file, it writes none.
func writeFolder(dir, pipeline string, connectors []consoleapi.SetupConnector, overwrite bool) (map[outcome][]string, error) {
	recorded, err := readRecord(dir)
	if err != nil {
		return nil, err
	}
	paths, contents, checksums := map[outcome][]string{}, map[string][]byte{}, map[string]string{}
	for _, connector := range connectors {
		name := connector.Name + ".json"
		path := filepath.Join(dir, name)
		present, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		contents[path] = format(connector)
		checksums[name] = checksum(contents[path])
		o := decide(checksum(present), recorded[name], checksums[name], overwrite)
		paths[o] = append(paths[o], path)
	}
	if err := checkLeftOver(dir, pipeline, recorded, checksums); err != nil {
		return nil, err
	}
	if edited := paths[conflict]; len(edited) > 0 {
		return nil, fmt.Errorf("no file was written, because that would lose the edits in %s. Add --overwrite to replace them, "+
			"with --source-setting and --sink-setting for the settings to keep", setup.Some(edited))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	for _, path := range paths[written] {
		if err := os.WriteFile(path, contents[path], 0o666); err != nil {
			return nil, err
		}
	}
	record, _ := json.MarshalIndent(checksums, "", "  ") // Strings always encode.
	return paths, os.WriteFile(filepath.Join(dir, recordFile), append(record, '\n'), 0o666)
}

func readRecord(dir string) (checksums map[string]string, _ error) {
	path := filepath.Join(dir, recordFile)
	record, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && json.Unmarshal(record, &checksums) != nil {
		err = fmt.Errorf("%s is damaged; delete it", path)
	}
	return checksums, err
}

// readConfigs returns the text settings of the folder's files, by connector. A file that cannot be read is for writeFolder to refuse.
func readConfigs(dir string) map[string]map[string]string {
	configs := map[string]map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if !isJSON {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		var settings map[string]any
		if json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), &settings) != nil {
			continue
		}
		if inner, isWrapped := settings["config"].(map[string]any); isWrapped {
			settings = inner
		}
		configs[name] = map[string]string{}
		for key, value := range settings {
			configs[name][key], _ = value.(string)
		}
	}
	return configs
}

// checkLeftOver refuses to leave an earlier connector beside the new ones. If it is one of them under its old name, rows would appear twice.
func checkLeftOver(dir, pipeline string, recorded, wanted map[string]string) error {
	var left []string
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		path := filepath.Join(dir, filepath.Base(name))
		if _, err := os.Stat(path); err == nil && wanted[name] == "" {
			left = append(left, path)
		}
	}
	if len(left) == 0 {
		return nil
	}
	label := strings.TrimPrefix(strings.TrimSuffix(filepath.Base(left[0]), ".json"), pipeline+"-")
	return fmt.Errorf("no file was written, because this run has no connector for %s. If that is a server which is still in the pipeline, "+
		"keep its name, as in --mysql %s=USER@HOST, or its rows would appear twice. Otherwise delete the file, and remove its connector", setup.Some(left), label)
}

// checksum ignores the layout of JSON, such as line ends and the order of keys. It is "" for an empty or missing file.
func checksum(content []byte) string {
	if len(content) == 0 {
		return ""
	}
	var value any
	if json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), &value) == nil {
		content, _ = json.Marshal(value) // What was decoded encodes.
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// format writes the settings in their order, with a blank line between sections.
func format(connector consoleapi.SetupConnector) []byte {
	var sections []string
	for _, section := range connector.Sections {
		var lines []string
		for _, s := range section {
			lines = append(lines, "    "+quote(s.Key)+": "+quote(s.Value))
		}
		sections = append(sections, strings.Join(lines, ",\n"))
	}
	return fmt.Appendf(nil, "{\n  \"name\": %s,\n  \"config\": {\n%s\n  }\n}\n", quote(connector.Name), strings.Join(sections, ",\n\n"))
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Strings always encode.
	return strings.TrimSuffix(quoted.String(), "\n")
}
