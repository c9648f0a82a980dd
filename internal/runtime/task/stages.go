package task

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// Stages is one goroutine's instances of a task's transforms and converters.
type Stages struct {
	spec               *spec.Connector
	Key, Value, Header connect.Converter
	chain              spec.Chain
	// Traits are those that every transform and predicate has.
	Traits  connect.Traits
	closers []io.Closer
	outage  *outage
	// AwaitTurn, if set, is called before each request that a plugin sends to a service.
	AwaitTurn func() error
}

// NewStages makes new instances of the connector's transforms and converters. Close them afterwards.
func NewStages(a *Attempt) (*Stages, error) {
	c := a.Spec
	s := &Stages{spec: c, outage: &outage{a}, Traits: connect.Traits{Stateless: true, IgnoresContent: true}}
	prepare := func(plugin any) {
		if user, ok := plugin.(connect.ServiceUser); ok {
			user.UseCaller(s.call)
		}
		if user, ok := plugin.(connect.EnvUser); ok {
			user.UseEnv(a.Env)
			if closer, ok := user.(io.Closer); ok {
				s.closers = append(s.closers, closer)
			}
		}
	}
	var converterErr, chainErr error
	s.Key = c.Key.Prepared(prepare, &converterErr)
	s.Value = c.Value.Prepared(prepare, &converterErr)
	s.Header = c.Header.Prepared(prepare, &converterErr)
	s.chain, chainErr = spec.NewChain(c.Chain, func(plugin any) {
		prepare(plugin)
		narrowTraits(&s.Traits, plugin)
	})
	if err := errors.Join(converterErr, chainErr); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// call is the plugins' [connect.Caller].
func (s *Stages) call(service string, request func(context.Context) error) error {
	if s.AwaitTurn != nil {
		if err := s.AwaitTurn(); err != nil {
			return connect.Fatal(err)
		}
	}
	return s.outage.call(service, request)
}

func narrowTraits(common *connect.Traits, plugin any) {
	var traits connect.Traits
	if declarer, ok := plugin.(connect.TraitsDeclarer); ok {
		traits = declarer.Traits()
	}
	common.Stateless = common.Stateless && traits.Stateless
	common.IgnoresContent = common.IgnoresContent && traits.IgnoresContent
}

// Transform applies the chain to r. keep is false if a transform dropped the record or failed.
func (s *Stages) Transform(arena *connect.Arena, r *connect.Record) (keep bool, _ *Fault) {
	keep, failure := s.chain.Apply(arena, r)
	if failure != nil {
		return false, &Fault{Stage: StageTransform, Class: failure.Class, Setting: failure.Setting, Cause: failure.Cause}
	}
	return keep, nil
}

// KeyFault returns the fault for an error of the key converter.
func (s *Stages) KeyFault(cause error) *Fault {
	return &Fault{Stage: StageKey, Class: s.spec.Key.Class, Setting: "key.converter", Cause: cause}
}

// ValueFault returns the fault for an error of the value converter.
func (s *Stages) ValueFault(cause error) *Fault {
	return &Fault{Stage: StageValue, Class: s.spec.Value.Class, Setting: "value.converter", Cause: cause}
}

// HeaderFault returns the fault for an error of the header converter.
func (s *Stages) HeaderFault(cause error) *Fault {
	return &Fault{Stage: StageHeader, Class: s.spec.Header.Class, Setting: "header.converter", Cause: cause}
}

// Close closes the plugins that need it.
func (s *Stages) Close() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}
