//go:build servers && long

package pipeline_test

import "testing"

func TestConnectorsWrittenForDebezium010(t *testing.T) { runScenario(t, "2019", ".json", 1) }
