package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
)

// Keys that other packages read too.
const (
	NameKey  = "name"
	ClassKey = "connector.class"
)

const (
	autoRestartKey = "millrace.auto.restart.enable"
	maxNameBytes   = 200 // It leaves room for the prefixes in group and client ids.
	maxTasksLimit  = 10000
)

// Connector is a connector's config as the worker understands it.
type Connector struct {
	Name   string
	Plugin connect.Plugin
	Converters
	Chain  []Step
	Errors Errors
	// Where a client id is empty, the task chooses one.
	Producer kafka.ProducerConfig
	Consumer kafka.ConsumerConfig
	Admin    kafka.Config
	// Exactly one of Source and Sink is set.
	Source *Source
	Sink   *Sink

	config          resolved
	parts           []part
	instance        connect.Connector
	maxTasks        int
	enforceMaxTasks bool
}

// Errors is what a task does about failures.
type Errors struct {
	// RetryTimeout is negative for no limit.
	RetryTimeout, RetryMaxDelay time.Duration
	Tolerance                   string
	Log, LogRecords             bool
	// MaxRestarts is how many times in a row a task restarts after retriable errors. It is negative for no limit.
	MaxRestarts int
	AutoRestart bool
}

// Tolerated reports whether a record that cannot be handled is skipped.
func (e Errors) Tolerated() bool { return e.Tolerance == "all" }

// ErrUnknownClass means that a config names no connector that the worker has.
var ErrUnknownClass = errors.New("Failed to find any class that implements Connector and which name matches")

// PluginOf returns the connector plugin that a config names.
func (w *Worker) PluginOf(config connect.Props) (connect.Plugin, error) {
	class := config.Get(ClassKey)
	plugin, err := w.Plugins.Find(class, plugins.Source, plugins.Sink)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrUnknownClass, class, err)
	}
	return plugin, nil
}

// KindOf tells whether a config is a source's or a sink's. It is [plugins.Unknown] if the worker lacks the class.
func (w *Worker) KindOf(config connect.Props) plugins.Kind {
	plugin, _ := w.PluginOf(config) // nil for an unknown class
	return plugins.KindOf(plugin)
}

// Report is the outcome of validation.
type Report struct {
	Settings []Setting
	Problems []connect.ConfigProblem
}

// Validate lists a config's settings and everything that is wrong with it. It
// fails only for an unknown class or a plugin that panics.
func (w *Worker) Validate(config connect.Props) (Report, error) {
	_, report, err := w.parse(config)
	return report, err
}

// Parse fails with a [*connect.ConfigError] if any setting is wrong, and even then returns the settings that it could parse.
func (w *Worker) Parse(config connect.Props) (*Connector, error) {
	c, report, err := w.parse(config)
	if err == nil && len(report.Problems) > 0 {
		err = &connect.ConfigError{Problems: report.Problems}
	}
	return c, err
}

func (w *Worker) parse(config connect.Props) (*Connector, Report, error) {
	plugin, err := w.PluginOf(config)
	if err != nil {
		return nil, Report{}, err
	}
	c := &Connector{Plugin: plugin, config: w.Providers.resolve(config)}
	p := &parser{worker: w, props: c.config.props, problems: c.config.problems}
	err = connect.Guard(func() error { c.parse(p); return nil })
	c.parts = p.parts
	return c, Report{Settings: p.settings, Problems: w.maskProblems(c.config.hideSecrets(p.problems), config)}, err
}

func (c *Connector) parse(p *parser) {
	var (
		classes                converterClasses
		transforms, predicates []string
	)
	p.define("Common", "", func(d *connect.ConfigDef) {
		connect.Parsed(d, &c.Name, NameKey, "The connector's name, unique in the cluster.", parseName).Required()
		d.String(new(string), ClassKey, "The connector's class, or the last part of it.").Required()
		d.Int(&c.maxTasks, "tasks.max", "The most tasks that may share the work.").Default("1").Min(1).Max(maxTasksLimit)
		d.Bool(&c.enforceMaxTasks, "tasks.max.enforce", "Whether a connector that asks for more tasks fails.").Default("true")
		d.Class(&classes.key, "key.converter", "The converter of keys, in place of the worker's.")
		d.Class(&classes.value, "value.converter", "The converter of values, in place of the worker's.")
		d.Class(&classes.header, "header.converter", "The converter of headers, in place of the worker's.")
	})
	p.define("Transforms", "", func(d *connect.ConfigDef) {
		d.List(&transforms, "transforms", "The aliases of the transforms, in order.").Default("")
	})
	p.define("Predicates", "", func(d *connect.ConfigDef) {
		d.List(&predicates, "predicates", "The aliases of the predicates.").Default("")
	})
	p.define("Error Handling", "", func(d *connect.ConfigDef) { c.Errors.define(d, p.worker) })
	c.Converters = p.converters(classes)
	c.Chain = p.chain(transforms, predicates)
	p.client(producerRole, &c.Producer)
	p.client(consumerRole, &c.Consumer)
	p.client(adminRole, &c.Admin)
	if plugins.KindOf(c.Plugin) == plugins.Source {
		c.Source = p.source()
	} else {
		c.Sink = p.sink(c)
	}
	c.instance = c.Plugin.Instance().(connect.Connector)
	p.fill("Connector", "", c.instance, p.props)
}

func parseName(name string) (string, error) {
	if len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("expected at most %d bytes and no control characters", maxNameBytes)
	}
	return name, nil
}

func (e *Errors) define(d *connect.ConfigDef, worker *Worker) {
	d.Millis(&e.RetryTimeout, "errors.retry.timeout", "How many milliseconds to retry a transform or converter after a transient error, before the task fails; -1 is for ever.").Default("-1")
	d.Millis(&e.RetryMaxDelay, "errors.retry.delay.max.ms", "The longest wait between those retries.").Default("60000").Min(0)
	connect.Enum(d, &e.Tolerance, "errors.tolerance", "Whether a record that cannot be handled fails the task (none) or is skipped (all).", "none", "all").Default("none")
	d.Bool(&e.Log, "errors.log.enable", "Whether to log the error of each record that cannot be handled. Skipped records are always counted, and the log shows their total.").Default("false")
	d.Bool(&e.LogRecords, "errors.log.include.messages", "Whether the logged errors also give the record's partition, offset and time.").Default("false")
	d.Int(&e.MaxRestarts, "errors.max.retries", "How many times in a row a task restarts after a lost connection; -1 is for ever.").Default("-1").Min(-1)
	d.Bool(&e.AutoRestart, autoRestartKey, "Whether a FAILED task is started again, after 1 s and then doubling up to 5 minutes.").
		Default(strconv.FormatBool(worker.autoRestart))
}
