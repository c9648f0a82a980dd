// Package console tests the console in a real browser, against real workers. `make console-test` runs it.
package console
