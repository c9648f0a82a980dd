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
		return target, fmt.Errorf("--to: %w; a source also takes FILE:POS or a GTID set", err)
	}
	return target, nil
}
