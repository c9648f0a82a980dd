package millracesmt

import "github.com/millrace-cdc/millrace/internal/java/javatime"

// TimestampZone lets a reader of the files turn the text of a TIMESTAMP back into an instant.
func (t *hiveText) TimestampZone() javatime.Zone { return t.zone }
