// Package appending tests how the Iceberg sink appends: beside Java's sink with `make compat`,
// and through kills and in every reader with `make iceberg`.
package appending
