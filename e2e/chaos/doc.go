// Package chaos runs the pipeline on three workers, three brokers, a MySQL primary with its replica and an S3 server,
// while seeded faults overlap, and then compares the landed files with every change that was made.
//
// `make test` runs one short seed, `make chaos` six long ones, and `make soak` half an hour on the same processes.
package chaos
