package transforms

import "github.com/millrace-cdc/millrace/connect"

// stateless marks a transform whose result depends on the record alone.
type stateless struct{}

func (stateless) Traits() connect.Traits { return connect.Traits{Stateless: true} }

// contentBlind marks a stateless plugin that reads neither key, value nor headers.
type contentBlind struct{}

func (contentBlind) Traits() connect.Traits {
	return connect.Traits{Stateless: true, IgnoresContent: true}
}
