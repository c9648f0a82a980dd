package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 8 * time.Minute
	probeTimeout = 5 * time.Second
	stopTimeout  = time.Minute
)

// Process is a server and the temporary folder that holds its data and log. Its methods must not overlap, except for
// Log and LogTail.
type Process struct {
	// Dir is removed by Close.
	Dir string

	name    string
	command []string
	env     []string
	ready   func(context.Context) error

	cmd     *exec.Cmd
	exited  chan struct{}
	exitErr error
}

// launch makes a folder, lets prepare fill it and set the command and the readiness probe, and starts the server.
func launch(ctx context.Context, name string, prepare func(*Process) error) (*Process, error) {
	dir, err := os.MkdirTemp("", "millrace-"+name+"-")
	if err != nil {
		return nil, err
	}
	p := &Process{Dir: dir, name: name}
	err = prepare(p)
	if err == nil {
		err = p.Restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Restart kills the server if it is running, starts it on the same ports and data, and waits until it is ready.
func (p *Process) Restart(ctx context.Context) error {
	p.Kill()
	if err := p.spawn(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	if err := p.awaitReady(ctx); err != nil {
		p.Kill()
		return fmt.Errorf("%s did not start: %w\n%s", p.name, err, p.LogTail())
	}
	return nil
}

func (p *Process) spawn() error {
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...) //nolint:noctx // The server outlives the call that starts it.
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Dir, log, log
	cmd.Env = append(inheritedEnvironment(), p.env...)
	cmd.SysProcAttr = childAttributes()

	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// The parent-death signal comes when the thread that forked ends, so keep this thread until the child has ended.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exitErr = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	return nil
}

// inheritedEnvironment leaves out the developer's own settings, which could point a server at a real system.
func inheritedEnvironment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		prefix, _, _ := strings.Cut(entry, "_")
		return prefix == "CONNECT" || prefix == "AWS" || prefix == "MINIO"
	})
	return append(env, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
}

func (p *Process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		probe, release := context.WithTimeout(ctx, probeTimeout)
		err := p.ready(probe)
		release()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("%w; the last probe said: %w", ctx.Err(), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// PID returns the id of the server's latest process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Kill sends SIGKILL and waits for the server to end. It does nothing to one that has ended.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Terminate sends SIGTERM and waits for the server to end. It fails unless the server ends cleanly and in time.
func (p *Process) Terminate() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("terminate %s: %w\n%s", p.name, err, p.LogTail())
	}
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s still ran %s after SIGTERM\n%s", p.name, stopTimeout, p.LogTail())
	}
	const cleanJVMExit = 128 + int(syscall.SIGTERM)
	if p.exitErr != nil && p.cmd.ProcessState.ExitCode() != cleanJVMExit {
		return fmt.Errorf("%s after SIGTERM: %w\n%s", p.name, p.exitErr, p.LogTail())
	}
	return nil
}

// Close kills the server and removes its folder.
func (p *Process) Close() error {
	p.Kill()
	return os.RemoveAll(p.Dir)
}

// Log returns all that the server has printed, over all its restarts.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logPath())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// LogTail returns the last lines of the log, under a heading.
func (p *Process) LogTail() string {
	return "--- end of the log of " + p.name + " ---\n" + lastLines(p.Log())
}

func (p *Process) logPath() string { return filepath.Join(p.Dir, "server.log") }
