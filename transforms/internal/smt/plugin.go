// Package smt holds what the built-in single message transforms (SMTs) share: ways to declare a plugin and its
// settings, and to derive structs, maps and headers without changing the record's own.
package smt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Plugin declares a transform whose instances start as the zero T.
func Plugin[T any, P interface {
	*T
	connect.Transform
}](class, doc string, aliases ...string) connect.Plugin {
	return Factory(class, doc, func() connect.Transform { return P(new(T)) }, aliases...)
}

// Factory declares a transform or predicate whose instances come from create.
func Factory[T connect.Configurable](class, doc string, create func() T, aliases ...string) connect.Plugin {
	return connect.Factory[T]{
		PluginInfo: connect.PluginInfo{Class: class, Aliases: aliases, Version: buildinfo.Version, Doc: doc},
		New:        create,
	}
}

// Stateless is embedded in a plugin whose result depends on the record alone.
type Stateless struct{}

func (Stateless) Traits() connect.Traits { return connect.Traits{Stateless: true} }

// IgnoresContent is embedded in a stateless plugin that reads neither key, value nor headers.
type IgnoresContent struct{}

func (IgnoresContent) Traits() connect.Traits {
	return connect.Traits{Stateless: true, IgnoresContent: true}
}
