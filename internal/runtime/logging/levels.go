// Package logging gives named loggers whose levels can change while they are in
// use. As in Log4j, a level set for a.b also holds for a.b.c.
package logging

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// Root is the logger that all others descend from.
const Root = "root"

var levelsByName = map[string]slog.Level{
	"ALL": math.MinInt32, "TRACE": slog.LevelDebug - 4, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo,
	"WARN": slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError + 4, "OFF": math.MaxInt32,
}

// Everything is the level that a handler given to [New] must have.
const Everything = slog.Level(math.MinInt32)

// Level is a logger's level under Log4j's name.
type Level struct {
	Name string `json:"level"`
	// ModifiedMs is nil until the level is changed.
	ModifiedMs *int64 `json:"last_modified"`
}

// Loggers is the loggers of one process.
type Loggers struct {
	handler slog.Handler

	mu      sync.Mutex
	loggers map[string]*entry
}

type entry struct {
	Level
	threshold slog.LevelVar
}

func (e *entry) set(level Level) {
	e.Level = level
	e.threshold.Set(levelsByName[level.Name])
}

// ParseLevel checks a level's name, and returns it in upper case.
func ParseLevel(text string) (string, error) {
	name := strings.ToUpper(strings.TrimSpace(text))
	if _, ok := levelsByName[name]; !ok {
		return "", fmt.Errorf("invalid log level '%s'; expected one of OFF, FATAL, ERROR, WARN, INFO, DEBUG, TRACE, ALL", text)
	}
	return name, nil
}

// New returns loggers that write to handler. level comes from [ParseLevel].
func New(handler slog.Handler, level string) *Loggers {
	root := &entry{}
	root.set(Level{Name: level})
	return &Loggers{handler: handler, loggers: map[string]*entry{Root: root}}
}

// Named returns the logger of that name.
func (l *Loggers) Named(name string) *slog.Logger {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slog.New(filter{l.handler, &l.entry(name).threshold})
}

func (l *Loggers) entry(name string) *entry {
	if l.loggers[name] == nil {
		l.loggers[name] = &entry{}
		l.loggers[name].set(l.inherited(name))
	}
	return l.loggers[name]
}

func (l *Loggers) inherited(name string) Level {
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name, '.') {
		name = name[:dot]
		if l.loggers[name] != nil {
			return l.loggers[name].Level
		}
	}
	return l.loggers[Root].Level
}

// Levels returns the level of each logger.
func (l *Loggers) Levels() map[string]Level {
	l.mu.Lock()
	defer l.mu.Unlock()
	levels := make(map[string]Level, len(l.loggers))
	for name, logger := range l.loggers {
		levels[name] = logger.Level
	}
	return levels
}

// SetLevel changes a logger and its descendants, and returns their names.
func (l *Loggers) SetLevel(namespace, level string) ([]string, error) {
	level, err := ParseLevel(level)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if strings.EqualFold(namespace, Root) {
		namespace = Root
	}
	l.entry(namespace)
	var affected []string
	for _, name := range slices.Sorted(maps.Keys(l.loggers)) {
		if namespace == Root || name == namespace || strings.HasPrefix(name, namespace+".") {
			if l.loggers[name].Name != level {
				l.loggers[name].set(Level{Name: level, ModifiedMs: new(time.Now().UnixMilli())})
			}
			affected = append(affected, name)
		}
	}
	return affected, nil
}

// filter drops the lines below one logger's level.
type filter struct {
	slog.Handler
	threshold *slog.LevelVar
}

func (f filter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= f.threshold.Level()
}

func (f filter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return filter{f.Handler.WithAttrs(attrs), f.threshold}
}

func (f filter) WithGroup(name string) slog.Handler {
	return filter{f.Handler.WithGroup(name), f.threshold}
}
