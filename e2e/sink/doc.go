// Package sink tests sinks on a real broker: the object-store sink in real workers and on real stores, and
// checkpoints and partition groups with a small sink of its own.
//
// The tag "servers" runs the quick tests. With "long" as well, it kills workers under load on MinIO and SeaweedFS,
// fills 2,000 partitions, resets offsets and takes the store away.
package sink
