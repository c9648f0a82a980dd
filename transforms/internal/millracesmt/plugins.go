// Package millracesmt holds the single message transforms (SMTs) that only Millrace has.
package millracesmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const ownPackage = "io.millrace.transforms."

// Plugins returns the transforms.
func Plugins() []connect.Plugin {
	return []connect.Plugin{
		smt.Plugin[hiveText](ownPackage+"HiveText", "Turns every date, time and decimal in the value into the text that Hive reads."),
		smt.Plugin[canalJSON](ownPackage+"CanalJson", "Replaces a change event with Canal's flat message, for JsonConverter without schemas."),
	}
}
