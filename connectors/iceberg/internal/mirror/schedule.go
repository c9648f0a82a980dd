package mirror

import "time"

const (
	// promptInterval takes the place of a longer commit interval for what readers should see soon.
	promptInterval = 3 * time.Second
	// quietTime is how long a table must get no record before it counts as having caught up.
	quietTime = time.Second
)

// commitFacts are what the time of a table's next commit depends on.
type commitFacts struct {
	sinceCommit, sinceRecord time.Duration
	// hasRecords means that offsets have moved, and isReshaped that a schema or a floor has.
	hasRecords, isReshaped bool
	// suspicionChanged means that the table has become suspect, or is no longer.
	suspicionChanged bool
	// awaitsReload means that a floor waits for the commit of a reload's rows.
	awaitsReload bool
	// completesLastChange means that the table has become complete beyond its last change, which its snapshot does not say.
	completesLastChange bool
}

// isCommitDue never commits an idle table more than once.
func (f commitFacts) isCommitDue(interval time.Duration) bool {
	if f.isReshaped || f.suspicionChanged || f.hasRecords && f.awaitsReload && f.sinceRecord >= quietTime {
		return f.sinceCommit >= min(interval, promptInterval)
	}
	return (f.hasRecords || f.completesLastChange) && f.sinceCommit >= interval
}
