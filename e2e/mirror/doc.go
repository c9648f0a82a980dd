// Package mirror tests the Iceberg sink's mirror mode on real MySQL and Kafka, with the catalog of millrace dev.
package mirror
