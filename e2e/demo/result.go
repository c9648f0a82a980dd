package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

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
	heading("The latest row per key (a row keeps the columns that it was written with; · marks the others)")
	latest := shop.Latest(landed)
	if err := printRows(latest); err != nil {
		return err
	}
	fmt.Printf("\nAll %d rows and changes landed, and the latest rows are the %d that MySQL holds.\n",
		len(d.shop.Journal), len(latest))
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

func printRows(latest map[shop.Key]shop.Landed) error {
	// Enough columns to follow the changes, and few enough for a terminal.
	columns := []string{"rev", "amount", "status", "channel", "coupon", "note", "remark", "name"}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "table\tid")
	for _, column := range columns {
		fmt.Fprint(table, "\t", column)
	}
	for _, key := range slices.SortedFunc(maps.Keys(latest), shop.Key.Compare) {
		fmt.Fprintf(table, "\n%s\t%d", key.Table, key.ID)
		for _, column := range columns {
			value, ok := latest[key].Row[column]
			if !ok {
				value = "·"
			}
			fmt.Fprint(table, "\t", value)
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }
