package cases

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
)

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

// fillDefaults writes down the settings whose defaults differ between the sides, unless the case has them. Both sides
// get Java's lossy values. In a lossless case Java gets the values that lose nothing, and Millrace gets none.
func (c *Case) fillDefaults(config Config, side string) {
	if c.Lossless && side == capture.Millrace {
		return
	}
	lossy := fmt.Sprint(!c.Lossless)
	defaults := Config{"enable.time.adjuster": lossy, "event.converting.failure.handling.mode": "fail"}
	if !c.Lossless {
		defaults["bigint.unsigned.handling.mode"] = "long"
		defaults["event.converting.failure.handling.mode"] = "warn"
		defaults["unavailable.value.placeholder"] = "__debezium_unavailable_value"
	}
	for _, key := range []string{"key.converter", "value.converter"} {
		config[key] = cmp.Or[any](config[key], jsonConverter)
	}
	for key, class := range config {
		if class == jsonConverter || class == "io.debezium.transforms.ExtractNewRecordState" {
			defaults[strings.TrimSuffix(key, ".type")+".replace.null.with.default"] = lossy
		}
	}
	for key, value := range defaults {
		if _, written := config[key]; !written {
			config[key] = value
		}
	}
}
