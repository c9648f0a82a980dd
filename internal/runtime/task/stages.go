package task

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// stages is one goroutine's instances of a task's transforms and converters.
type stages struct {
	spec               *spec.Connector
	key, value, header connect.Converter
	chain              spec.Chain
	// traits holds for the whole chain.
	traits  connect.Traits
	closers []io.Closer
	outage  *outage
	// awaitTurn, if set, comes before each request to a service.
	awaitTurn func() error
}

func newStages(a *attempt) (*stages, error) {
	c := a.spec
	s := &stages{spec: c, outage: &outage{a}, traits: connect.Traits{Stateless: true, IgnoresContent: true}}
	prepare := func(plugin any) {
		if user, ok := plugin.(connect.ServiceUser); ok {
			user.UseCaller(s.call)
		}
		if user, ok := plugin.(connect.EnvUser); ok {
			user.UseEnv(a.env)
			if closer, ok := user.(io.Closer); ok {
				s.closers = append(s.closers, closer)
			}
		}
	}
	var converterErr, chainErr error
	s.key, s.value = c.Key.Prepared(prepare, &converterErr), c.Value.Prepared(prepare, &converterErr)
	s.header = c.Header.Prepared(prepare, &converterErr)
	s.chain, chainErr = spec.NewChain(c.Chain, func(plugin any) {
		prepare(plugin)
		s.narrowTraits(plugin)
	})
	if err := errors.Join(converterErr, chainErr); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// call is the plugins' [connect.Caller].
func (s *stages) call(service string, request func(context.Context) error) error {
	if s.awaitTurn != nil {
		if err := s.awaitTurn(); err != nil {
			return connect.Fatal(err)
		}
	}
	return s.outage.call(service, request)
}

func (s *stages) narrowTraits(plugin any) {
	var traits connect.Traits
	if declarer, ok := plugin.(connect.TraitsDeclarer); ok {
		traits = declarer.Traits()
	}
	s.traits.Stateless = s.traits.Stateless && traits.Stateless
	s.traits.IgnoresContent = s.traits.IgnoresContent && traits.IgnoresContent
}

func (s *stages) transform(arena *connect.Arena, r *connect.Record) (keep bool, _ *fault) {
	keep, failure := s.chain.Apply(arena, r)
	if failure != nil {
		return false, &fault{stage: stageTransform, class: failure.Class, setting: failure.Setting, cause: failure.Cause}
	}
	return keep, nil
}

func (s *stages) keyFault(cause error) *fault {
	return &fault{stage: stageKey, class: s.spec.Key.Class, setting: "key.converter", cause: cause}
}

func (s *stages) valueFault(cause error) *fault {
	return &fault{stage: stageValue, class: s.spec.Value.Class, setting: "value.converter", cause: cause}
}

func (s *stages) headerFault(cause error) *fault {
	return &fault{stage: stageHeader, class: s.spec.Header.Class, setting: "header.converter", cause: cause}
}

func (s *stages) close() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}
