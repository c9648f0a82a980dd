//go:build !record

package mysqltest

import "testing"

// recordScenarios is nil without the build tag, which keeps the servers out of an ordinary test.
var recordScenarios func(*testing.T, Release, Scenarios)
