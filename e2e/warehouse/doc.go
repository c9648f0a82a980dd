// Package warehouse tests millrace hive, verify and rewind and the _SUCCESS markers, on the
// pipeline and with the commands of the guides in docs/guides.
package warehouse
