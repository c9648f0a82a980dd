package debezium

// The types of signals, which are commands to a running connector.
const (
	SignalExecuteSnapshot = "execute-snapshot"
	SignalStopSnapshot    = "stop-snapshot"
	SignalPauseSnapshot   = "pause-snapshot"
	SignalResumeSnapshot  = "resume-snapshot"
	SignalLog             = "log"
	// Debezium sends the window signals to itself, around each chunk of an incremental snapshot.
	SignalWindowOpen  = "snapshot-window-open"
	SignalWindowClose = "snapshot-window-close"
)

// The keys that Millrace adds to a source's offset and that sinks read.
const (
	// OffsetWatermark holds a time in epoch milliseconds. Every change made before it precedes the offset.
	OffsetWatermark = "millrace_watermark"
	// OffsetSetAside lists the tables whose capture has stopped because of an error.
	OffsetSetAside = "millrace_set_aside"
)
