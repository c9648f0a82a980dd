// Package terminal is how the commands talk to a person: questions, and text that is safe to print.
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

var errNoOneToAsk = errors.New("there is no one to ask; add --yes")

// Is reports whether a command's input or output is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Ask puts a question to the user, and reports whether the answer is yes.
func Ask(command *cobra.Command, question string) (bool, error) {
	fmt.Fprint(command.ErrOrStderr(), question, " [y/N] ")
	line, err := await(command.Context(), func() (string, error) {
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		if line == "" {
			return "", errNoOneToAsk
		}
		return line, nil
	})
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes", err
}

// AskLine reads a line from the terminal, and trims it. It is empty at the end of the input.
func AskLine(command *cobra.Command, prompt string) (string, error) {
	fmt.Fprint(command.ErrOrStderr(), prompt, ": ")
	return await(command.Context(), func() (string, error) {
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		return strings.TrimSpace(line), nil
	})
}

// Confirm returns nil if a person at a terminal agrees. It is for what cannot be undone, so it takes no answer from a pipe.
func Confirm(command *cobra.Command, question string) error {
	if !Is(command.InOrStdin()) {
		return errNoOneToAsk
	}
	agreed, err := Ask(command, question)
	if err == nil && !agreed {
		return errors.New("nothing was changed")
	}
	return err
}

// AskSecret reads a line from the terminal without showing it.
func AskSecret(command *cobra.Command, prompt string) (string, error) {
	input := int(os.Stdin.Fd())
	before, err := term.GetState(input)
	if err != nil {
		return "", err
	}
	defer term.Restore(input, before) //nolint:errcheck // Only matters after Ctrl-C, which would leave the echo off.
	fmt.Fprint(command.ErrOrStderr(), prompt, ": ")
	defer fmt.Fprintln(command.ErrOrStderr())
	return await(command.Context(), func() (string, error) {
		secret, err := term.ReadPassword(input)
		return string(secret), err
	})
}

// await gives up when ctx ends. Reading cannot be interrupted, so read then ends with the process.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	type answer struct {
		line string
		err  error
	}
	answers := make(chan answer, 1)
	go func() {
		line, err := read()
		answers <- answer{line, err}
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case a := <-answers:
		return a.line, a.err
	}
}
