package pipeline

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Ask puts a question to the user, and reports whether the answer is yes.
func Ask(command *cobra.Command, question string) (bool, error) {
	fmt.Fprint(command.ErrOrStderr(), question, " [y/N] ")
	answers := make(chan string, 1)
	go func() { // Reading cannot be interrupted, so it ends with the process.
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		answers <- line
	}()
	select {
	case <-command.Context().Done():
		return false, context.Cause(command.Context())
	case line := <-answers:
		if line == "" {
			return false, errors.New("there is no one to ask; add --yes")
		}
		answer := strings.ToLower(strings.TrimSpace(line))
		return answer == "y" || answer == "yes", nil
	}
}
