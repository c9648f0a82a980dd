package rewind

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
)

var (
	positionPattern = regexp.MustCompile(`^(\S+\.\d+):(\d+)$`)
	gtidPattern     = regexp.MustCompile(`^([0-9A-Fa-f-]{36}:|\d+-\d+-\d+(,|$))`)
	offsetPattern   = regexp.MustCompile(`^([\w.-]+):(\d{1,9}):(\d{1,18})$`)
	datePattern     = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
)

// parseTarget reads the flag --to.
func parseTarget(text string, now time.Time) (target connect.LogTarget, err error) {
	text = strings.TrimSpace(text)
	if !datePattern.MatchString(text) { // A date alone would pass for one of MariaDB's GTIDs.
		if match := positionPattern.FindStringSubmatch(text); match != nil {
			pos, err := strconv.ParseInt(match[2], 10, 64)
			return connect.LogTarget{File: match[1], Pos: pos}, err
		}
		if gtidPattern.MatchString(text) {
			return connect.LogTarget{GTIDs: text}, nil
		}
	}
	target.Time, err = pipeline.ParseTime(text, now)
	if err != nil {
		return target, fmt.Errorf("--to: %w; a source also takes FILE:POS or a GTID set, and a sink TOPIC:PARTITION:OFFSET", err)
	}
	return target, nil
}

// parseOffset returns nil unless --to is TOPIC:PARTITION:OFFSET.
func parseOffset(text string) *connect.RewindOffset {
	text = strings.TrimSpace(text)
	match := offsetPattern.FindStringSubmatch(text)
	if match == nil || datePattern.MatchString(text) || gtidPattern.MatchString(text) {
		return nil
	}
	partition, _ := strconv.ParseInt(match[2], 10, 32) // The pattern limits the digits.
	offset, _ := strconv.ParseInt(match[3], 10, 64)
	return &connect.RewindOffset{Topic: match[1], Partition: int32(partition), Offset: offset}
}
