// Package transforms lists the built-in single message transforms and predicates.
package transforms

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/debeziumsmt"
	"github.com/millrace-cdc/millrace/transforms/internal/icebergsmt"
	"github.com/millrace-cdc/millrace/transforms/internal/kafkasmt"
	"github.com/millrace-cdc/millrace/transforms/internal/millracesmt"
)

// Plugins returns every built-in transform and predicate.
func Plugins() []connect.Plugin {
	return slices.Concat(kafkasmt.Plugins(), debeziumsmt.Plugins(), icebergsmt.Plugins(), millracesmt.Plugins())
}
