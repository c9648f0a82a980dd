// Package millrace is the Millrace program as a library. A binary with plugins of
// its own is a main function that calls [Main] with them; package connect is
// the API that they are written against.
package millrace

import (
	"os"
	"slices"
	_ "time/tzdata" // zones work on a machine that has none

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/file"
	"github.com/millrace-cdc/millrace/connectors/iceberg"
	"github.com/millrace-cdc/millrace/connectors/mysql"
	"github.com/millrace-cdc/millrace/connectors/s3"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/command"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/transforms"
)

// Plugins returns the built-in plugins that every worker has.
func Plugins() []connect.Plugin {
	return slices.Concat(mysql.Plugins(), s3.Plugins(), iceberg.Plugins(), transforms.Plugins(), converters.Plugins())
}

// Main runs the command line with the built-in plugins and extra, and exits.
func Main(extra ...connect.Plugin) {
	os.Exit(command.Run(os.Args[1:], workerconfig.Plugins{Always: append(Plugins(), extra...), Files: file.Plugins()}))
}
