package initialize

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/planner"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/setup"
)

// workerWait is for a millrace dev that has only just been started.
const workerWait = 10 * time.Second

// inputs finds what the flags do not give, and asks for the rest if there is a terminal.
type inputs struct {
	command *cobra.Command
	options *options
	worker  *spec.Worker
	mayAsk  bool

	cluster      consoleapi.SetupCluster
	hasPasswords bool
}

// localWorker has the plugins with which the command surveys and validates. It joins no cluster.
func localWorker(available workerconfig.Plugins) (*spec.Worker, error) {
	return workerconfig.ParseInherited(workerconfig.SingleWorkerProperties("localhost:9092", "").With(connect.Props{
		"config.providers": "env", "config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
	}), available)
}

// plan plans again after each answer, until nothing is missing that it can get.
func (in *inputs) plan() (plan consoleapi.SetupPlan, _ error) {
	if err := in.findCluster(); err != nil {
		return plan, err
	}
	request := &in.options.request
	for {
		pipeline, findings := setup.New(*request, in.cluster)
		plan = setup.NewPlan(findings)
		if len(findings) == 0 {
			if err := in.findPasswords(pipeline.SourceNames()); err != nil {
				return plan, err
			}
			plan = planner.Plan(in.command.Context(), in.worker, in.cluster, *request)
		}
		if answered, err := in.answerMissing(plan.Findings); !answered || err != nil {
			return plan, cmp.Or(err, in.command.Context().Err())
		}
	}
}

// answerMissing fills in the first missing field for which it gets an answer.
func (in *inputs) answerMissing(findings []consoleapi.SetupFinding) (answered bool, err error) {
	for _, f := range findings {
		if f.Severity != consoleapi.SetupMissing {
			continue
		}
		answer := knownAnswer(f.Field)
		if answer == "" && in.mayAsk {
			forms := map[string]string{"servers": "USER@HOST[:PORT] ...", destination: "s3://BUCKET, oss://BUCKET, or the catalog's address"}
			answer, err = terminal.AskLine(in.command, f.Text+"\n"+cmp.Or(forms[f.Field], flagOf(f.Field)))
			if answer == "" {
				return false, err
			}
		}
		if answer != "" {
			return true, fillIn(&in.options.request, f.Field, answer)
		}
	}
	return false, nil
}

// findCluster learns where the sources are to keep their schema history.
func (in *inputs) findCluster() error {
	o := in.options
	props, err := workerconfig.ReadProperties(cmp.Or(o.workerFile, os.Getenv("MILLRACE_WORKER")), os.Environ())
	if err != nil {
		return err
	}
	in.cluster.Kafka = planner.KafkaSettings(in.worker, props)
	brokers := cmp.Or(o.kafka, in.cluster.Kafka["bootstrap.servers"])
	if brokers == "" {
		api, err := o.api.Open()
		if err != nil {
			return err
		}
		// Any error shows again in the next call, which works even while Kafka is down.
		_, _ = consoleclient.Client{API: api}.AwaitWorker(in.command.Context(), workerWait, in.command.ErrOrStderr())
		unreached := api.Get(in.command.Context(), consoleapi.SetupClusterPath, &in.cluster)
		if unreached == nil {
			return nil
		}
		if in.mayAsk {
			brokers, err = terminal.AskLine(in.command, "No worker at "+api.Address()+" tells Kafka's address.\n--kafka")
		}
		if brokers == "" {
			return errors.Join(err, fmt.Errorf("Kafka's address is needed. Start millrace dev, or give --url, --worker or --kafka.\n%w", unreached))
		}
	}
	in.cluster.Kafka["bootstrap.servers"] = brokers
	return nil
}

// findPasswords takes each server's own variable, or else the shared one, or else asks.
func (in *inputs) findPasswords(sources []string) (err error) {
	if in.hasPasswords {
		return nil
	}
	in.hasPasswords = true
	servers := in.options.request.Servers
	for i := range servers {
		s, own := &servers[i], setup.OwnPassword(sources[i])
		var isSet bool
		s.Password, s.OwnSecret = os.LookupEnv(own)
		if !s.OwnSecret {
			s.Password, isSet = os.LookupEnv(setup.SharedPassword)
		}
		if s.OwnSecret || isSet {
			continue
		}
		if !in.mayAsk {
			return fmt.Errorf("the password of %s@%s is needed; put it in the variable %s, or for this server alone in %s", s.User, s.Address, setup.SharedPassword, own)
		}
		prompt, previous := terminal.Line("Password of "+s.User+"@"+s.Address), ""
		if i > 0 {
			prompt, previous = prompt+" (Enter for the same)", servers[i-1].Password
		}
		s.Password, err = terminal.AskSecret(in.command, prompt)
		if err != nil {
			return err
		}
		s.Password = cmp.Or(s.Password, previous)
	}
	return nil
}
