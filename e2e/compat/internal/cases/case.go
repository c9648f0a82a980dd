// Package cases loads and generates the inputs of the compatibility suite. Package compat describes their format.
package cases

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
)

// Case is one folder of SQL and settings.
type Case struct {
	Name   string `json:"-"`
	Dir    string `json:"-"`
	Setup  []Step `json:"-"`
	Stream []Step `json:"-"`

	About             string              `json:"about"`
	SetupOf           string              `json:"setupOf"`
	StreamOf          string              `json:"streamOf"`
	Config            Config              `json:"config"`
	JavaConfig        Config              `json:"javaConfig"`
	MillraceConfig    Config              `json:"millraceConfig"`
	Lossless          bool                `json:"lossless"`
	Server            Server              `json:"server"`
	WorkerTimeZone    string              `json:"workerTimeZone"`
	Grants            string              `json:"grants"`
	Sentinel          string              `json:"sentinel"`
	UnstablePositions bool                `json:"unstablePositions"`
	Generate          *Generate           `json:"generate"`
	Fails             map[string]string   `json:"fails"`
	Quick             bool                `json:"quick"`
	Allow             []capture.Allowance `json:"allow"`
}

// Server is the MySQL that a case needs.
type Server struct {
	Version string   `json:"version"`
	Flags   []string `json:"flags"`
	GTIDs   bool     `json:"gtids"`
}

// Key is equal for cases that can take turns on one server.
func (s Server) Key() string { return fmt.Sprintf("%q %t %q", s.Version, s.GTIDs, s.Flags) }

var validName = regexp.MustCompile(`^[a-z0-9-]+$`)

// LoadAll loads the folders of root whose names match.
func LoadAll(root string, match *regexp.Regexp) ([]*Case, error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	var all []*Case
	var problems []error
	for _, entry := range entries {
		if !entry.IsDir() || !match.MatchString(entry.Name()) {
			continue
		}
		if c, err := load(filepath.Join(root, entry.Name())); err != nil {
			problems = append(problems, fmt.Errorf("case %s: %w", entry.Name(), err))
		} else {
			all = append(all, c)
		}
	}
	return all, errors.Join(problems...)
}

func load(dir string) (*Case, error) {
	settings, err := os.ReadFile(filepath.Join(dir, "case.json"))
	if err != nil {
		return nil, err
	}
	c := &Case{Name: filepath.Base(dir), Dir: dir, Server: Server{GTIDs: true}}
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(c); err != nil {
		return nil, fmt.Errorf("case.json: %w", err)
	}
	if c.Generate != nil {
		c.Generate.fill(c)
		return c, c.validate()
	}
	c.Setup, err = readScript(dir, "setup.sql", c.SetupOf)
	if err != nil {
		return nil, err
	}
	c.Stream, err = readScript(dir, "stream.sql", c.StreamOf)
	if err != nil {
		return nil, err
	}
	return c, c.validate()
}

// readScript reads a case's own file, which it need not have, or that of the case named by from.
func readScript(dir, file, from string) ([]Step, error) {
	text, err := os.ReadFile(filepath.Join(dir, file))
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && from == "":
		return nil, nil
	case missing:
		text, err = os.ReadFile(filepath.Join(dir, "..", from, file))
	case from != "":
		err = fmt.Errorf("it has a %s and also names that of %s; keep one", file, from)
	}
	if err != nil {
		return nil, err
	}
	steps, err := parseScript(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return steps, nil
}

func (c *Case) validate() error {
	switch {
	case !validName.MatchString(c.Name) || c.Name == capture.OffsetTopic || c.Name == capture.TaskTopic:
		return errors.New(`name the folder with a-z, 0-9 and "-", and neither "offset" nor "task"`)
	case c.About == "":
		return errors.New(`case.json needs "about"`)
	case len(c.Setup)+len(c.Stream) == 0:
		return errors.New("it has no SQL; write setup.sql or stream.sql")
	}
	for side, text := range c.Fails {
		if side != capture.Java && side != capture.Millrace || text == "" {
			return errors.New(`"fails" maps "java" or "millrace" to a text in the trace`)
		}
	}
	for _, allowance := range c.Allow {
		if err := allowance.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// RecordingPath is where Debezium's output for the case is stored.
func (c *Case) RecordingPath() string { return filepath.Join(c.Dir, "java.zst") }

// Fingerprint changes with anything in the case that can change Debezium's output.
func (c *Case) Fingerprint() string {
	input := fmt.Sprintln(c.Name, c.Setup, c.Stream, c.Config, c.JavaConfig, c.Server.Key(), c.WorkerTimeZone,
		c.Grants, c.Sentinel)
	if c.Lossless {
		input += "lossless"
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(input)))
}

// Recording returns Debezium's stored output, unless the case has changed since.
func (c *Case) Recording() (capture.Recording, error) {
	recording, err := capture.ReadRecording(c.RecordingPath())
	if err == nil && recording.Input != c.Fingerprint() {
		err = errors.New("the case has changed since it was recorded")
	}
	if err != nil {
		return recording, fmt.Errorf("%w; run: make compat-record CASE=%s", err, c.Name)
	}
	return recording, nil
}
