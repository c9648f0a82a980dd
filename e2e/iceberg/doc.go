// Package iceberg tests the Iceberg sink and its catalogs with real catalogs and engines. Run it with `make iceberg`.
package iceberg
