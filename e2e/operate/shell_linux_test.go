//go:build servers && long

package operate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// shell runs commands in a folder, against one worker.
type shell struct {
	t        *testing.T
	dir, url string
}

// process is a command that has been started. What it prints goes to a file.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string
	// keyboard is nil unless its input is a terminal.
	keyboard io.Writer
}

// prepare takes a command line without "millrace", which may start with variables.
func (s shell) prepare(line string) *process {
	args, env := strings.Fields(line), []string{"MILLRACE_URL=" + s.url}
	for strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	output, err := os.Create(filepath.Join(s.t.TempDir(), "output"))
	check(s.t, err)
	s.t.Cleanup(func() { _ = output.Close() })
	cmd := exec.CommandContext(s.t.Context(), testenv.Binary(s.t), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, env, output, output
	return &process{t: s.t, cmd: cmd, output: output.Name()}
}

func (s shell) start(line string) *process {
	p := s.prepare(line)
	check(s.t, p.cmd.Start())
	return p
}

// startOnTerminal gives the command a terminal for its input.
func (s shell) startOnTerminal(line string) *process {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	check(s.t, err)
	s.t.Cleanup(func() { _ = keyboard.Close() })
	check(s.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(s.t, err)
	input, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(s.t, err)
	defer input.Close()
	p := s.prepare(line)
	p.cmd.Stdin, p.keyboard = input, keyboard
	check(s.t, p.cmd.Start())
	return p
}

// expect runs a command, and returns what it has printed.
func (s shell) expect(line string, status int, texts ...string) string {
	s.t.Helper()
	return s.start(line).expect(status, texts...)
}

// eventually repeats a command until it ends as expected.
func (s shell) eventually(line string, status int, texts ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error { return s.start(line).wait(status, texts...) })
}

func (p *process) expect(status int, texts ...string) string {
	p.t.Helper()
	if err := p.wait(status, texts...); err != nil {
		p.t.Fatal(err)
	}
	return read(p.t, p.output)
}

func (p *process) wait(status int, texts ...string) error {
	_ = p.cmd.Wait() // The status says it.
	if err := errors.Join(differ("the status", p.cmd.ProcessState.ExitCode(), status), p.lacks(texts...)); err != nil {
		return fmt.Errorf("%v: %w\n%s", p.cmd.Args[1:], err, read(p.t, p.output))
	}
	return nil
}

// lacks fails unless the output has the texts in their order, with no secret and no escape code.
func (p *process) lacks(texts ...string) error {
	rest := strings.Join(strings.Fields(read(p.t, p.output)), " ")
	if strings.Contains(rest, adminPassword) || strings.Contains(rest, "\x1b") {
		return errors.New("it prints a secret or an escape code")
	}
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			return fmt.Errorf("no %q in %q", text, rest)
		}
		rest = after
	}
	return nil
}

func (p *process) await(texts ...string) *process {
	p.t.Helper()
	testenv.Eventually(p.t, func() error { return p.lacks(texts...) })
	return p
}

func (p *process) answer(line string) *process {
	_, err := io.WriteString(p.keyboard, line+"\n")
	check(p.t, err)
	return p
}
