package server

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Now returns the server's time.
func (c *Conn) Now() (time.Time, error) {
	// Unlike UNIX_TIMESTAMP(NOW(6)), this is right in the hour that DST repeats.
	micros, err := c.Number("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))")
	return time.UnixMicro(micros), err
}

// Number returns the last cell of a query's first row.
func (c *Conn) Number(query string) (int64, error) {
	row, err := c.Row(query, 1)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(row[len(row)-1], 10, 64)
}

// Retention returns for how many seconds the server keeps a binlog file after its last write.
func (f *Facts) Retention() float64 {
	const secondsPerDay = 24 * 60 * 60
	// A server has one of the settings, or both.
	seconds, _ := strconv.ParseFloat(f.variables["binlog_expire_logs_seconds"], 64)
	days, _ := strconv.ParseFloat(f.variables["expire_logs_days"], 64)
	switch {
	case f.variables["binlog_expire_logs_auto_purge"] == "OFF", seconds == 0 && days == 0:
		return math.Inf(1)
	case seconds > 0:
		return seconds
	}
	return days * secondsPerDay
}

// Identity differs between any two servers that could replace each other.
func (f *Facts) Identity() string { return fmt.Sprintf("%d/%s", f.ID, f.variables["server_uuid"]) }

// DatesByCommit reports whether records bear their transaction's commit time, and not its start.
func (f *Facts) DatesByCommit() bool { return f.GTIDs && !f.MariaDB && f.Version >= 80000 }
