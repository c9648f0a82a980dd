// Package operate tests what operators use. `make test-long` runs the tests of the daily commands, the metrics and the Compose file.
// `make deploy` runs those of the Helm chart, the image, Prometheus and the install commands.
package operate
