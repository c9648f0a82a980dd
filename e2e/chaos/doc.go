// Package chaos runs the pipeline on three workers, three brokers, a MySQL primary with its replica, an S3 server and an Iceberg
// catalog, while seeded faults overlap. It then compares the landed files with every change that was made, and a mirror with MySQL.
//
// `make test` runs one short seed, `make chaos` six long ones, and `make soak` half an hour on the same processes.
package chaos
