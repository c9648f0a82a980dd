// Package taskreport holds what a worker knows of a task: the task's own report, and what the runtime adds to it.
package taskreport

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Summary is how a task is doing at one moment.
type Summary struct {
	Connector string `json:"connector"`
	Task      int    `json:"task"`
	// Address is what the task reads or writes, or "" if the plugin does not say.
	Address string    `json:"address,omitempty"`
	At      time.Time `json:"at"`
	// CountedSince changes whenever Records and Skipped start again from zero.
	CountedSince time.Time `json:"counted_since"`
	// Records counts those that Kafka has acknowledged to a source, or that a sink has read.
	Records int64 `json:"records"`
	// Skipped counts the records that errors.tolerance=all has skipped.
	Skipped int64 `json:"skipped"`
	// LagRecords is about how many records in Kafka a sink has not landed. It is nil if unknown, and for a source.
	LagRecords *int64         `json:"lag_records,omitempty"`
	Report     connect.Report `json:"report"`
	// Failure is why the task is FAILED or RESTARTING, or nil.
	Failure *Error `json:"failure,omitempty"`
}

// Error is an error that has ended or held up a task.
type Error struct {
	Message string `json:"message"`
	// The same error has come Count times in a row, from First to Last.
	First    time.Time        `json:"first"`
	Last     time.Time        `json:"last"`
	Count    int              `json:"count"`
	Remedies []connect.Remedy `json:"remedies,omitempty"`
}

// Tables lists a task's tables, in the order of their names.
type Tables struct {
	At time.Time `json:"at"`
	// CountedSince changes whenever the tables' Records may start again from zero.
	CountedSince time.Time             `json:"counted_since"`
	Tables       []connect.TableReport `json:"tables"`
}
