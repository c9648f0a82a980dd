package move

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// markKey is in the config of a connector's copy for as long as its move is unfinished. It is all that a later run
// needs to know. Workers ignore it. It does not start with "millrace.", since they refuse unknown keys that do.
const markKey = "unfinished.move"

// mark is the value of markKey, such as "RUNNING from http://connect:8083". The zero mark stands for none.
type mark struct {
	// state is the one that the connector had before the move.
	state state
	// back means that this move undoes one that has failed.
	back bool
	// origin is the URL of the cluster that the connector comes from.
	origin string
}

func (m mark) isSet() bool { return m != mark{} }

func (m mark) String() string {
	if m.back {
		return fmt.Sprintf("%s back from %s", m.state, m.origin)
	}
	return fmt.Sprintf("%s from %s", m.state, m.origin)
}

func markOf(config connect.Props) (mark, error) {
	text := config[markKey]
	if text == "" {
		return mark{}, nil
	}
	start, origin, _ := strings.Cut(text, " from ")
	name, back := strings.CutSuffix(start, " back")
	switch m := (mark{state(name), back, origin}); m.state {
	case running, paused, stopped, failed:
		return m, nil
	}
	return mark{}, refuse("the connector's config has %s=%s, which millrace move did not write; remove that setting", markKey, text)
}

// withMark returns a copy of config with m in place of its mark.
func withMark(config connect.Props, m mark) connect.Props {
	marked := config.With(connect.Props{markKey: m.String()})
	if !m.isSet() {
		delete(marked, markKey)
	}
	return marked
}
