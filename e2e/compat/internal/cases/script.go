package cases

import (
	"errors"
	"fmt"
	"strings"
)

// Action is what a step does.
type Action string

// All but Execute are written as "-- compat: ACTION".
const (
	Execute Action = "execute"
	Session Action = "session"
	Fail    Action = "error"
	Sync    Action = "sync"
	Await   Action = "await"
	Stop    Action = "stop"
	Resume  Action = "resume"
)

// Step is one thing to do. Text is the statement, or what follows the action's name.
type Step struct {
	Action Action
	Text   string
}

// parseScript works on bytes, since a script may be in any charset that its session is set to.
func parseScript(script string) ([]Step, error) {
	var steps []Step
	statement, action := "", Execute
	for line := range strings.Lines(script) {
		trimmed := strings.Trim(line, " \t\r\n")
		directive, isDirective := strings.CutPrefix(trimmed, "-- compat:")
		switch {
		case statement == "" && isDirective:
			step, err := parseDirective(directive)
			if err != nil {
				return nil, err
			}
			if step.Action == Fail {
				action = Fail
			} else {
				steps = append(steps, step)
			}
		case statement == "" && (trimmed == "" || strings.HasPrefix(trimmed, "--")):
		case strings.HasSuffix(trimmed, ";"):
			steps = append(steps, Step{action, statement + line[:strings.LastIndexByte(line, ';')]})
			statement, action = "", Execute
		default:
			statement += line
		}
	}
	if statement != "" || action == Fail {
		return nil, errors.New(`the last statement does not end with ";"`)
	}
	return steps, nil
}

func parseDirective(directive string) (Step, error) {
	word, argument, _ := strings.Cut(strings.TrimSpace(directive), " ")
	switch action := Action(word); action {
	case Session, Fail, Sync, Await, Stop, Resume:
		if (argument != "") == (action == Session || action == Await) {
			return Step{action, argument}, nil
		}
	}
	return Step{}, fmt.Errorf("%q is none of session NAME, error, sync, await TEXT, stop and resume", directive)
}
