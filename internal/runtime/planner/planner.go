// Package planner carries out package setup's planning with a worker's plugins: it surveys the servers, and validates the configs.
package planner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/setup"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

const serversAtOnce = 8

// Plan logs in to the request's servers, and changes nothing. No part of the plan holds a secret.
func Plan(ctx context.Context, worker *spec.Worker, cluster consoleapi.SetupCluster, request consoleapi.SetupRequest) consoleapi.SetupPlan {
	pipeline, findings := setup.New(request, cluster)
	findings = slices.Concat(findings, secretsIn(worker, "source_settings", request.SourceSettings), secretsIn(worker, "sink_settings", request.SinkSettings))
	if len(findings) > 0 {
		return setup.NewPlan(findings)
	}
	surveys := make([]*survey.Server, len(request.Servers))
	var group errgroup.Group
	group.SetLimit(serversAtOnce)
	for i := range surveys {
		group.Go(func() error {
			config := pipeline.SurveyConfig(i)
			err := connect.Guard(func() (err error) {
				surveys[i], err = surveyServer(ctx, worker, config)
				return err
			})
			if err != nil {
				surveys[i] = &survey.Server{Faults: []survey.Fault{{Text: worker.MaskText(err.Error(), config)}}}
			}
			return nil
		})
	}
	_ = group.Wait() // Each error has become a fault.
	plan := pipeline.Plan(surveys)
	if problems := review(worker, plan.Connectors); len(problems) > 0 {
		return setup.NewPlan(problems)
	}
	return plan
}

func surveyServer(ctx context.Context, worker *spec.Worker, config connect.Props) (*survey.Server, error) {
	plugin, err := worker.PluginOf(config)
	if err != nil {
		return nil, err
	}
	instance := plugin.Instance()
	surveyor, canSurvey := instance.(survey.Surveyor)
	if !canSurvey {
		return nil, errors.New("connector.class must be a MySQL source")
	}
	if err := worker.Providers.ParseResolved(instance, config); err != nil {
		return nil, err
	}
	found, err := surveyor.Survey(ctx)
	if err != nil && ctx.Err() != nil { // The source takes that for a lost connection.
		return nil, context.Cause(ctx)
	}
	return found, err
}

// secretsIn refuses the settings that hold a secret in place of a placeholder.
func secretsIn(worker *spec.Worker, field string, settings connect.Props) (findings []consoleapi.SetupFinding) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if holdsSecret(worker, key, settings[key]) {
			shown := slices.Collect(maps.Keys(worker.Masker().Config(connect.Props{key: ""})))[0] // A key may hold a salt.
			findings = append(findings, consoleapi.SetupFinding{
				Severity: consoleapi.SetupProblem, Field: field,
				Text: shown + " holds a secret. Give a placeholder such as " + setup.Placeholder(setup.Variable("NAME")) + " as its whole value, or add it to the config afterwards.",
			})
		}
	}
	return findings
}

func holdsSecret(worker *spec.Worker, key, value string) bool {
	masked, isSameKey := worker.Masker().Config(connect.Props{key: value})[key]
	return !isSameKey || value != "" && masked != value && !isPlaceholder(value)
}

func isPlaceholder(value string) bool { return slices.Equal(spec.Placeholders(value), []string{value}) }

// review validates the configs as saving them would. It cannot judge a value that a placeholder stands for.
func review(worker *spec.Worker, connectors []consoleapi.SetupConnector) (findings []consoleapi.SetupFinding) {
	for _, connector := range connectors {
		config := setup.Config(connector)
		report, err := worker.Review(config, nil)
		if err != nil {
			report.Problems = []connect.ConfigProblem{{Key: "connector.class", Reason: err.Error()}}
		}
		for _, problem := range report.Problems {
			if !isPlaceholder(config[problem.Key]) {
				findings = append(findings, consoleapi.SetupFinding{Severity: consoleapi.SetupProblem, Text: connector.Name + ": " + problem.Key + ": " + problem.Reason})
			}
		}
	}
	return findings
}

// KafkaSettings returns the brokers and the security settings in a worker's properties, with a placeholder for each secret.
func KafkaSettings(worker *spec.Worker, props connect.Props) map[string]string {
	props = props.With(props.Under("producer."))
	settings := map[string]string{"bootstrap.servers": props.Get("bootstrap.servers")}
	protocol := props.Get("security.protocol")
	if protocol == "" || strings.EqualFold(protocol, "PLAINTEXT") {
		return settings
	}
	settings["security.protocol"] = protocol
	for _, prefix := range []string{"ssl.", "sasl."} {
		for rest, value := range props.Under(prefix) {
			key := prefix + strings.ToLower(rest)
			if holdsSecret(worker, key, value) {
				value = setup.Placeholder(setup.Variable("KAFKA_" + key))
			}
			settings[key] = value
		}
	}
	return settings
}
