// Package kafka holds every Kafka client of the worker. All are set up from one config under Java's property names.
//
//   - [Client] sends admin and group requests through sarama.
//   - [Producer] and [Fetcher] write and read records through franz-go.
//   - [LogOpener] gives plugins a topic of their own, such as a schema history.
//   - [IsTransient] sorts the errors of both libraries.
//
// Package auth has the TLS and SASL settings, and package group the membership protocol.
package kafka
