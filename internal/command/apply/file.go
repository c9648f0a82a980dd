package apply

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// file is what one connector file asks for.
type file struct {
	path, name string
	config     connect.Props
	// initialState counts only when the connector is created.
	initialState consoleapi.Target
	// lines has the line of each setting.
	lines map[string]int
}

// parseFile takes {"name": …, "config": {…}}, or the config alone.
func parseFile(path string, content []byte) (file, error) {
	f := file{path: path, config: connect.Props{}, lines: map[string]int{}}
	doc, err := newDocument(path, content)
	if err != nil {
		return f, err
	}
	settings, err := doc.members(0)
	if err == nil && slices.ContainsFunc(settings, func(m member) bool { return m.is("config") && m.isObject() }) {
		settings, err = f.unwrap(doc, settings)
	}
	if err != nil {
		return f, err
	}
	for _, setting := range settings {
		value, err := doc.scalar(setting)
		if err != nil {
			return f, err
		}
		if value != nil { // Java's workers show a setting that is not set as null.
			f.config[setting.key] = *value
			f.lines[setting.key] = setting.line
		}
	}
	if f.config.Get(spec.ClassKey) == "" {
		return f, fmt.Errorf("%s has no %s; add it, or move the file away if it is no connector's", path, spec.ClassKey)
	}
	inner := f.config.Get(spec.NameKey)
	if f.name != "" && inner != "" && inner != f.name {
		return f, fmt.Errorf("%s: the connector is named %s, but its config says %s; keep one name", f.place(spec.NameKey), f.name, inner)
	}
	f.name = cmp.Or(f.name, inner, strings.TrimSpace(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))))
	f.config = f.config.With(connect.Props{spec.NameKey: f.name})
	return f, nil
}

// unwrap takes what stands beside the config, and returns the config's settings.
func (f *file) unwrap(doc document, members []member) (settings []member, err error) {
	for _, m := range members {
		var value *string
		switch {
		case m.is("config"):
			settings, err = doc.members(m.offset)
		case m.is("tasks"), m.is("type"): // They are in the reply to a GET, which people save.
		case m.is("name"), m.is("initial_state"):
			value, err = doc.scalar(m)
		default:
			err = doc.errorAt(m.line, "%s stands beside the config, where it has no effect; move it into the config", secrets.Key(m.key))
		}
		switch {
		case err != nil:
			return nil, err
		case value == nil:
		case m.is("name"):
			f.name = strings.TrimSpace(*value)
		default:
			f.initialState = consoleapi.Target(strings.ToLower(strings.TrimSpace(*value)))
			if !slices.Contains([]consoleapi.Target{"", consoleapi.TargetRunning, consoleapi.TargetPaused, consoleapi.TargetStopped}, f.initialState) {
				return nil, doc.errorAt(m.line, "initial_state must be RUNNING, PAUSED or STOPPED")
			}
		}
	}
	return settings, nil
}

// place returns the file, with the line of a setting if the file has it.
func (f *file) place(key string) string {
	for written, line := range f.lines {
		if foldKey(written) == foldKey(key) {
			return fmt.Sprintf("%s:%d", f.path, line)
		}
	}
	return f.path
}
