// Command install puts the programs that the tests need into the cache, and prints where each one is.
//
//	go run ./internal/testkit/install kafka mysql minio kcat debezium golangci-lint
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func main() {
	if err := install(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func install(ctx context.Context, names []string) error {
	installers := map[string]func(context.Context) (string, error){
		"debezium":      servers.DebeziumJars,
		"golangci-lint": servers.LinterProgram,
		"kafka":         servers.KafkaJars,
		"kcat":          servers.KcatProgram,
		"minio":         servers.MinIOProgram,
		"mysql": func(ctx context.Context) (string, error) {
			return servers.MySQLProgram(ctx, servers.DefaultMySQLVersion)
		},
	}
	for _, name := range names {
		installer, ok := installers[name]
		if !ok {
			return fmt.Errorf("cannot install %q; choose from %v", name, slices.Sorted(maps.Keys(installers)))
		}
		path, err := installer(ctx)
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
