package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
)

func (d *demo) showResult(ctx context.Context) error {
	heading("Waiting for the sink to close its last objects")
	var landed []shop.Landed
	if err := d.await(ctx, func() error {
		objects, err := servers.Objects(ctx, servers.S3Client(d.dev.S3URL), bucket)
		if err != nil {
			return err
		}
		landed, err = shop.ReadObjects(objects)
		if err != nil {
			return err
		}
		return d.shop.Verify(landed)
	}); err != nil {
		return err
	}

	heading("Objects in s3://" + bucket)
	printObjects(landed)
	fmt.Printf("\nAll %d rows and changes landed, each under the column names of its time.\n", len(d.shop.Journal))
	return nil
}

func printObjects(landed []shop.Landed) {
	lines := map[string]int{}
	for _, row := range landed {
		lines[row.Object]++
	}
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		fmt.Printf("%4d rows  %s\n", lines[key], key)
	}
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }
