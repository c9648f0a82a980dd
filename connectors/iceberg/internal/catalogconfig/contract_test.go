package catalogconfig_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/catalogconfig"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/icebergdev"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

type props = map[string]string

func TestDevCatalog(t *testing.T) { checkContract(t, icebergdev.Start(t), "shop.east") }

func TestGlue(t *testing.T) {
	checkContract(t, glueCatalog(t, icebergdev.Start(t), startGlue(t), "s3://lake/glue"), "shop")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func with(catalog testenv.IcebergCatalog, more props) testenv.IcebergCatalog {
	catalog = maps.Clone(catalog)
	maps.Copy(catalog, more)
	return catalog
}

func tryOpen(t *testing.T, settings props) (*catalogconfig.Connection, error) {
	var config catalogconfig.Config
	if err := connect.Parse(&config, settings); err != nil {
		return nil, err
	}
	c, err := config.Open(t.Context(), slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(c.Close)
	}
	return c, err
}

func open(t *testing.T, catalog testenv.IcebergCatalog) *catalogconfig.Connection {
	t.Helper()
	c, err := tryOpen(t, catalog.SinkSettings())
	check(t, err)
	return c
}

var (
	idField   = iceberggo.NestedField{ID: 1, Name: "id", Type: iceberggo.PrimitiveTypes.Int64, Required: true}
	noteField = iceberggo.NestedField{ID: 2, Name: "Note 表", Type: iceberggo.PrimitiveTypes.String, Doc: "说明"}
	orders    = iceberg.Definition{Schema: iceberggo.NewSchema(0, idField, noteField)}
)

func create(t *testing.T, c iceberg.Catalog, name iceberg.Name) *iceberg.Table {
	t.Helper()
	table, err := iceberg.Create(t.Context(), c, name, orders, iceberg.Options{})
	check(t, err)
	return table
}

// addColumn is a commit that is stale once another has added a column to the table as it was created.
func addColumn(t *testing.T, c iceberg.Catalog, name iceberg.Name, column string) error {
	// Hive would compare this boolean with the string that had its position.
	schema := iceberggo.NewSchema(1, idField, iceberggo.NestedField{ID: 3, Name: column, Type: iceberggo.PrimitiveTypes.Bool}, noteField)
	_, err := c.CommitTable(t.Context(), name, []iceberg.Requirement{{Type: iceberg.AssertLastColumnID, LastColumnID: new(2)}}, []iceberg.Update{
		{Action: iceberg.AddSchema, Schema: iceberg.StoreSchema(schema), LastColumnID: 3}, {Action: iceberg.SetCurrentSchema, SchemaID: new(-1)},
	})
	return err
}

func expectColumn(t *testing.T, c iceberg.Catalog, name iceberg.Name, want string) {
	t.Helper()
	m, _, err := c.LoadTable(t.Context(), name)
	check(t, err)
	if got, _ := m.Schema().FindColumnName(3); got != want {
		t.Fatalf("the added column is %q, want %q", got, want)
	}
}

// checkContract holds a catalog to what iceberg.Catalog and iceberg.FileIO promise.
func checkContract(t *testing.T, catalog testenv.IcebergCatalog, namespace string) {
	c := open(t, catalog)
	for _, test := range []struct {
		table string
		run   func(*testing.T, testenv.IcebergCatalog, iceberg.Catalog, iceberg.Name)
	}{
		{"creation", checkCreation}, {"files", checkFiles}, {"stale", checkStaleCommit}, {"writers", checkManyWriters},
		{"lost", checkLostReply}, {"late", checkLateRequest},
	} {
		t.Run(test.table, func(t *testing.T) { test.run(t, catalog, c, iceberg.Name{Namespace: namespace, Table: test.table}) })
	}
}

func checkCreation(t *testing.T, catalog testenv.IcebergCatalog, c iceberg.Catalog, name iceberg.Name) {
	_, _, err := c.LoadTable(t.Context(), name)
	expect(t, err, iceberg.ErrNoSuchTable)
	expect(t, addColumn(t, c, name, "paid"), iceberg.ErrNoSuchTable)

	definition := iceberg.Definition{
		Schema: iceberggo.NewSchema(0, idField, noteField, iceberggo.NestedField{ID: 3, Name: "nested", Type: &iceberggo.StructType{FieldList: []iceberggo.NestedField{
			{ID: 4, Name: "a b", Type: &iceberggo.ListType{ElementID: 5, Element: iceberggo.DecimalTypeOf(20, 2)}},
		}}}),
		Spec:       iceberggo.NewPartitionSpec(iceberggo.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "shard", Transform: iceberggo.BucketTransform{NumBuckets: 4}}),
		Properties: props{"format-version": "3", "a": "own", "b": "own"},
	}
	creator := open(t, with(catalog, props{"table-default.a": "default", "table-default.c": "default", "table-override.b": "override"}))
	_, err = iceberg.Create(t.Context(), creator, name, definition, iceberg.Options{})
	check(t, err)
	check(t, c.CreateNamespace(t.Context(), name.Namespace))
	_, _, err = c.CreateTable(t.Context(), name, orders)
	expect(t, err, iceberg.ErrTableExists)

	m, _, err := c.LoadTable(t.Context(), name)
	check(t, err)
	spec := m.Spec()
	got := fmt.Sprint(m.FormatVersion, m.Schema().Equals(definition.Schema), spec.Equals(definition.Spec), []string{m.Properties["a"], m.Properties["b"], m.Properties["c"]})
	if want := "3 true true [own override default]"; got != want || !strings.HasPrefix(m.File, m.Location) {
		t.Errorf("got %s in %s, want %s", got, m.File, want)
	}
}

func checkFiles(t *testing.T, _ testenv.IcebergCatalog, c iceberg.Catalog, name iceberg.Name) {
	table := create(t, c, name)
	store, directory := table.IO(), table.Metadata().Location+"/data/"
	file := directory + "day=a%2Fb+c 表?#/1.parquet"
	check(t, iceberg.WriteBytes(t.Context(), store, file, []byte("0123456789")))
	for span, want := range map[[2]int64]string{{0, -1}: "0123456789", {7, -1}: "789", {2, 3}: "234", {4, 0}: "", {8, 3}: "error"} {
		got, err := store.Read(t.Context(), file, span[0], span[1])
		if err != nil && !connect.IsRetriable(err) {
			got = []byte("error")
		}
		if string(got) != want {
			t.Errorf("reading %v gives %q, %v", span, got, err)
		}
	}
	var listed []string
	check(t, store.List(t.Context(), directory, func(location string) { listed = append(listed, location) }))
	if !slices.Equal(listed, []string{file}) {
		t.Errorf("the listing is %q", listed)
	}
	for range 2 {
		check(t, store.Delete(t.Context(), file))
	}
	_, err := store.Read(t.Context(), file, 0, -1)
	expect(t, err, iceberg.ErrNoSuchFile)
}

func checkStaleCommit(t *testing.T, catalog testenv.IcebergCatalog, c iceberg.Catalog, name iceberg.Name) {
	create(t, c, name)
	check(t, addColumn(t, open(t, catalog), name, "first"))
	expect(t, addColumn(t, c, name, "second"), iceberg.ErrConflict)
	expectColumn(t, c, name, "first")
}

func checkManyWriters(t *testing.T, catalog testenv.IcebergCatalog, c iceberg.Catalog, name iceberg.Name) {
	const writers, commits = 3, 3
	var group sync.WaitGroup
	for w := range writers {
		table := create(t, open(t, catalog), name)
		group.Go(func() {
			for i := range commits {
				if err := table.Commit(t.Context(), &iceberg.Change{Properties: props{fmt.Sprint("mark.", w, i): "set"}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	m := create(t, c, name).Metadata()
	marks := connect.Props(m.Properties).Under("mark.")
	if len(marks) != writers*commits || len(m.Snapshots) != writers*commits {
		t.Errorf("the table has %d snapshots, and the marks %v", len(m.Snapshots), marks)
	}
}

func checkLostReply(t *testing.T, catalog testenv.IcebergCatalog, c iceberg.Catalog, name iceberg.Name) {
	create(t, c, name)
	link := startFaultyLink(t, catalog)
	link.deliver()
	if err := addColumn(t, open(t, link.catalog), name, "paid"); err != nil { // A client may find out by itself.
		expect(t, err, iceberg.ErrUnknownOutcome)
	}
	<-link.answered
	expectColumn(t, c, name, "paid")
}

func checkLateRequest(t *testing.T, catalog testenv.IcebergCatalog, c iceberg.Catalog, name iceberg.Name) {
	create(t, c, name)
	link := startFaultyLink(t, catalog)
	expect(t, addColumn(t, open(t, link.catalog), name, "late"), iceberg.ErrUnknownOutcome)
	// The next commit either goes first, or waits for a lock until the late one has arrived and the lock has expired.
	time.AfterFunc(3*time.Second, link.deliver)
	err := addColumn(t, c, name, "next")
	link.deliver()
	<-link.answered
	if err == nil {
		expectColumn(t, c, name, "next")
		return
	}
	expect(t, err, iceberg.ErrConflict)
	expectColumn(t, c, name, "late")
}
