// Package icebergdev runs the Iceberg catalog of `millrace dev` inside a test, which then needs no other program.
package icebergdev

import (
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-cdc/millrace/internal/command/dev/restcatalog"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// Start runs a catalog and an S3 server in memory, whose only bucket is "lake". Both end with the test.
func Start(t testing.TB) testenv.IcebergCatalog {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket("lake"); err != nil {
		t.Fatal(err)
	}
	store := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(store.Close)
	return StartOn(t, store.URL, "s3://lake/warehouse")
}

// StartOn runs a catalog whose tables go below warehouse, in a bucket that exists on a test's S3 server.
// It tells its clients nothing about that server, so they may reach it through a relay.
func StartOn(t testing.TB, s3URL, warehouse string) testenv.IcebergCatalog {
	t.Helper()
	handler, err := restcatalog.New(restcatalog.Options{
		File: filepath.Join(t.TempDir(), "catalog.json"), Warehouse: warehouse, Store: servers.S3Client(s3URL),
	})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return testenv.NewIcebergCatalog(s3URL, map[string]string{"type": "rest", "uri": server.URL})
}
