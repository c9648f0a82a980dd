package apply

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxFileBytes leaves room for UTF-16 and indentation above the 1,000 KiB that a worker takes.
const maxFileBytes = 4 << 20

// readFiles reads the connector files that paths name, and those in the folders that they name. Its error lists every bad file.
func readFiles(paths []string) ([]file, error) {
	var (
		files    []file
		problems []error
		pathOf   = map[string]string{}
	)
	for _, given := range paths {
		found, err := listFiles(given)
		problems = append(problems, err)
		for _, path := range found {
			f, err := readFile(path)
			if err == nil && pathOf[f.name] != "" {
				err = fmt.Errorf("%s and %s both describe the connector %s; remove one, or give it another name", pathOf[f.name], path, f.name)
			}
			if err != nil {
				problems = append(problems, err)
				continue
			}
			pathOf[f.name] = path
			files = append(files, f)
		}
	}
	return files, errors.Join(problems...)
}

// listFiles leaves out hidden files, which editors and Kubernetes put beside the real ones.
func listFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder or file %s", path)
	}
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var found []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".") && !entry.IsDir() {
			found = append(found, filepath.Join(path, name))
		}
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s has no connector file; those end in .json, and folders inside it are not read", path)
	}
	return found, err
}

func readFile(path string) (file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	defer opened.Close()
	content, err := io.ReadAll(io.LimitReader(opened, maxFileBytes+1))
	if err != nil {
		return file{}, err
	}
	if len(content) > maxFileBytes {
		return file{}, fmt.Errorf("%s is over 4 MiB, which is too large for a connector", path)
	}
	return parseFile(path, content)
}
