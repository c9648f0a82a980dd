package spec

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
)

// Masker knows the secrets of all the worker's plugins and clients.
func (w *Worker) Masker() *secrets.Masker {
	w.maskerOnce.Do(func() {
		var declared []string
		add := func(c connect.Configurable) {
			for _, key := range connect.Describe(c) {
				if key.Type == connect.ConfigPassword {
					declared = append(append(declared, key.Name), key.Aliases...)
				}
			}
		}
		add(&kafka.Config{})
		for _, plugin := range w.Plugins.List() {
			_ = connect.Guard(func() error { add(plugin.Instance()); return nil }) // A plugin that panics here also fails each config that names it.
		}
		w.masker = secrets.NewMasker(declared...)
	})
	return w.masker
}

// MaskText returns a message or a trace with masks in place of secrets.
// Those are the secrets in stored and in others, and the values of the placeholders in stored.
func (w *Worker) MaskText(text string, stored connect.Props, others ...connect.Props) string {
	provided := connect.Props{}
	for placeholder, value := range w.Providers.resolve(stored).secrets {
		provided[placeholder+".secret"] = value
	}
	return w.Masker().Text(text, append(others, stored, provided)...)
}

// maskProblems masks the secrets in a problem that quotes its setting's value, such as a URL with a login.
func (w *Worker) maskProblems(problems []connect.ConfigProblem, config connect.Props) []connect.ConfigProblem {
	for i, problem := range problems {
		value, _ := config.Lookup(problem.Key)
		problems[i] = connect.ConfigProblem{Key: secrets.Key(problem.Key), Reason: w.Masker().Text(problem.Reason, connect.Props{problem.Key: value})}
	}
	return problems
}

// Props returns the worker's properties, with their placeholders resolved. Do not change them.
func (w *Worker) Props() connect.Props { return w.props }

// ConfigLog says how to read the cluster's config topic, which holds the secrets that the REST API masks.
func (w *Worker) ConfigLog() connect.LogConfig {
	client := w.props.With(connect.Props{"acks": "all", "isolation.level": "read_committed"})
	return connect.LogConfig{Topic: w.props.Get("config.storage.topic"), Producer: client, Consumer: client}
}
