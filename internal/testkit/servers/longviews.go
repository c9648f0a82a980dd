package servers

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// jdoMapping is the file that maps a metastore's objects to SQL types.
const jdoMapping = "package.jdo"

var viewTextType = regexp.MustCompile(`(name="VIEW_\w+_TEXT" jdbc-type=)"LONGVARCHAR"`)

// withLongViews returns a folder of Hive's jars in which a view's text is a CLOB.
// Derby then stores views as long as a metastore on MySQL or PostgreSQL does.
func withLongViews(jars string) (string, error) {
	return cached("hive-long-views-"+fingerprint(jars), func(dir string) error {
		paths, err := filepath.Glob(filepath.Join(jars, "*.jar"))
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
		for _, path := range paths {
			err = errors.Join(err, patchOrLink(path, filepath.Join(dir, filepath.Base(path))))
		}
		return err
	})
}

func patchOrLink(path, copyPath string) error {
	jar, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer jar.Close()
	mapping, err := fs.ReadFile(jar, jdoMapping)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Symlink(path, copyPath)
	} else if err != nil {
		return err
	}
	var patched bytes.Buffer
	out := zip.NewWriter(&patched)
	for _, file := range jar.File {
		if file.Name != jdoMapping && !file.FileInfo().IsDir() {
			err = errors.Join(err, out.Copy(file))
		}
	}
	entry, createErr := out.Create(jdoMapping)
	if err := errors.Join(err, createErr); err != nil {
		return err
	}
	_, err = entry.Write(viewTextType.ReplaceAll(mapping, []byte(`$1"CLOB"`)))
	return errors.Join(err, out.Close(), os.WriteFile(copyPath, patched.Bytes(), 0o600))
}
