package state

import (
	"cmp"
	"strconv"
	"strings"
)

// ConnectorItself is the task number that stands for a connector.
const ConnectorItself = -1

// WorkID names one thing that a worker can own: a task, or a connector itself.
type WorkID struct {
	Connector string
	Task      int
}

// ConnectorID returns the id of a connector itself.
func ConnectorID(name string) WorkID { return WorkID{name, ConnectorItself} }

// IsTask reports whether id names a task.
func (id WorkID) IsTask() bool { return id.Task != ConnectorItself }

// String returns Connect's form: orders for a connector, orders-0 for its task.
func (id WorkID) String() string {
	if !id.IsTask() {
		return id.Connector
	}
	return id.Connector + "-" + strconv.Itoa(id.Task)
}

// Compare orders ids by connector and then by task.
func (id WorkID) Compare(other WorkID) int {
	return cmp.Or(cmp.Compare(id.Connector, other.Connector), cmp.Compare(id.Task, other.Task))
}

func parseTaskID(text string) (WorkID, bool) {
	dash := strings.LastIndexByte(text, '-')
	task, err := strconv.Atoi(text[dash+1:])
	if dash < 0 || err != nil {
		return WorkID{}, false
	}
	return WorkID{text[:dash], task}, true
}
