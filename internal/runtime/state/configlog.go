package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Keys of the config topic.
const (
	keyConnector  = "connector-"
	keyTask       = "task-"
	keyCommit     = "commit-"
	keyTarget     = "target-state-"
	keyRestart    = "restart-connector-"
	keyFencing    = "tasks-fencing-"
	keyLogger     = "logger-cluster-"
	keySessionKey = "session-key"
)

type (
	propsRecord struct {
		Properties connect.Props `json:"properties"`
	}
	commitRecord struct {
		Tasks int `json:"tasks"`
	}
	targetRecord struct {
		State   Target `json:"state"`
		StateV2 Target `json:"state.v2,omitempty"`
	}
	fencingRecord struct {
		TaskCount int `json:"task-count"`
	}
)

// configLog builds snapshots from the config topic's records. It does no I/O.
type configLog struct {
	offset, workOffset int64
	// connectors also has entries without a Config, since compaction can leave a
	// target state or a fencing record ahead of its connector.
	connectors       map[string]Connector
	uncommittedTasks map[string]map[int]connect.Props
	sessionKey       *SessionKey
	requests         Requests
}

func newConfigLog() *configLog {
	return &configLog{offset: -1, workOffset: -1, connectors: map[string]Connector{}, uncommittedTasks: map[string]map[int]connect.Props{}}
}

func (l *configLog) snapshot() *Snapshot {
	connectors := make(map[string]Connector, len(l.connectors))
	for name, connector := range l.connectors {
		if connector.Config != nil {
			connector.Name = name
			connector.Target = cmp.Or(connector.Target, TargetStarted)
			connectors[name] = connector
		}
	}
	return &Snapshot{Offset: l.offset, WorkOffset: l.workOffset, Connectors: connectors, SessionKey: l.sessionKey}
}

// apply takes in one record. A record that gives an error changes at most the offset.
func (l *configLog) apply(offset int64, key string, value []byte) error {
	if value != nil && !json.Valid(value) {
		return errors.New("its value is not JSON")
	}
	l.offset = offset + 1
	for _, kind := range []struct {
		prefix string
		apply  func(name string, value []byte) error
	}{
		{keyConnector, l.applyConnector}, {keyTask, l.applyTask}, {keyCommit, l.applyCommit}, {keyTarget, l.applyTarget},
		{keyRestart, l.applyRestart}, {keyFencing, l.applyFencing}, {keyLogger, l.applyLevel}, {keySessionKey, l.applySessionKey},
	} {
		if name, ok := strings.CutPrefix(key, kind.prefix); ok {
			return kind.apply(name, value)
		}
	}
	return errors.New("its key is of no known kind")
}

func (l *configLog) applyConnector(name string, value []byte) error {
	connector := l.connectors[name]
	if value == nil {
		l.workOffset = l.offset
		delete(l.uncommittedTasks, name)
		l.connectors[name] = Connector{Target: connector.Target, FencedTasks: connector.FencedTasks}
		return nil
	}
	props, err := decodeProps(value)
	if err != nil {
		return err
	}
	if connector.Config == nil {
		l.workOffset, connector.Created = l.offset, l.offset
	}
	connector.Config = props
	connector.Revision = l.offset - 1
	l.connectors[name] = connector
	return nil
}

func (l *configLog) applyTask(idText string, value []byte) error {
	id, ok := parseTaskID(idText)
	if !ok {
		return errors.New("its key has no task number")
	}
	props, err := decodeProps(value)
	if err != nil {
		return err
	}
	if l.uncommittedTasks[id.Connector] == nil {
		l.uncommittedTasks[id.Connector] = map[int]connect.Props{}
	}
	l.uncommittedTasks[id.Connector][id.Task] = props
	return nil
}

// applyCommit leaves a connector without tasks if compaction has removed part
// of the set. The connector's owner then publishes them again.
func (l *configLog) applyCommit(name string, value []byte) error {
	var commit commitRecord
	if err := json.Unmarshal(value, &commit); err != nil {
		return err
	}
	stored := l.uncommittedTasks[name]
	delete(l.uncommittedTasks, name)
	connector := l.connectors[name]
	if connector.Config == nil {
		return nil
	}
	var tasks []connect.Props
	for task := 0; task < commit.Tasks && stored[task] != nil; task++ {
		tasks = append(tasks, stored[task])
	}
	connector.TasksConfig = connector.Config
	if len(tasks) < commit.Tasks {
		tasks = nil
		connector.TasksConfig = nil
	}
	if len(tasks) != len(connector.Tasks) {
		l.workOffset, connector.Resized = l.offset, l.offset
	}
	connector.Tasks = tasks
	connector.TasksRevision = l.offset - 1
	connector.FencingDue = true
	l.connectors[name] = connector
	return nil
}

func (l *configLog) applyTarget(name string, value []byte) error {
	record := targetRecord{State: TargetStarted}
	if value != nil {
		if err := json.Unmarshal(value, &record); err != nil {
			return err
		}
	}
	connector := l.connectors[name]
	connector.Target = cmp.Or(record.StateV2, record.State)
	if connector.Target != TargetStarted && connector.Target != TargetPaused && connector.Target != TargetStopped {
		return fmt.Errorf("%q is no target state", connector.Target)
	}
	l.connectors[name] = connector
	return nil
}

func (l *configLog) applyFencing(name string, value []byte) error {
	var record fencingRecord
	if err := json.Unmarshal(value, &record); err != nil {
		return err
	}
	connector := l.connectors[name]
	connector.FencedTasks = record.TaskCount
	connector.FencingDue = false
	l.connectors[name] = connector
	return nil
}

func (l *configLog) applyRestart(name string, value []byte) error {
	request := RestartRequest{Connector: name}
	if err := json.Unmarshal(value, &request); err != nil {
		return err
	}
	l.requests.Restarts = append(l.requests.Restarts, request)
	return nil
}

func (l *configLog) applyLevel(logger string, value []byte) error {
	request := LevelRequest{Logger: logger}
	if err := json.Unmarshal(value, &request); err != nil {
		return err
	}
	l.requests.Levels = append(l.requests.Levels, request)
	return nil
}

func (l *configLog) applySessionKey(_ string, value []byte) error {
	var key SessionKey
	if err := json.Unmarshal(value, &key); err != nil {
		return errors.New("its value is not a session key")
	}
	l.sessionKey = &key
	return nil
}

// decodeProps drops null values, which Java's older workers stored.
func decodeProps(value []byte) (connect.Props, error) {
	var record struct {
		Properties map[string]*string `json:"properties"`
	}
	if json.Unmarshal(value, &record) != nil || record.Properties == nil {
		return nil, errors.New(`its value is not {"properties":{…}} of strings`)
	}
	maps.DeleteFunc(record.Properties, func(_ string, value *string) bool { return value == nil })
	props := make(connect.Props, len(record.Properties))
	for key, value := range record.Properties {
		props[key] = *value
	}
	return props, nil
}

// ReadConnectors reads a config topic once, for a command that runs outside a worker.
func ReadConnectors(ctx context.Context, topic connect.Log) (map[string]Connector, error) {
	log := newConfigLog()
	_, err := topic.Read(ctx, 0, func(r connect.LogRecord) error {
		_ = log.apply(r.Offset, string(r.Key), r.Value) // Workers ignore such a record too.
		return nil
	})
	return log.snapshot().Connectors, err
}
