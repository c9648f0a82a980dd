package segment

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// ObjectMetadata is stored with each object, and describes the segment that it belongs to.
type ObjectMetadata struct {
	// Start is the offset of the segment's first record.
	Start int64
	// End and Objects are 0 in an object whose upload began while records were still being added to its segment.
	End     int64
	Objects int
	// Clock is the segment's, and LogID that of the partition's [connect.Claim]. Objects of earlier releases have neither.
	Clock int64
	LogID string
}

const objectMetadataFormat = "start=%d,end=%d,objects=%d,clock=%d"

func (m ObjectMetadata) String() string {
	return fmt.Sprintf(objectMetadataFormat, m.Start, m.End, m.Objects, m.Clock) + ",log=" + m.LogID
}

// ParseObjectMetadata returns the zero value for text that the sink did not write.
func ParseObjectMetadata(text string) (m ObjectMetadata, ok bool) {
	const requiredFields = 3
	fields, _ := fmt.Sscanf(text, objectMetadataFormat, &m.Start, &m.End, &m.Objects, &m.Clock)
	if fields < requiredFields {
		return ObjectMetadata{}, false
	}
	_, m.LogID, _ = strings.Cut(text, ",log=")
	return m, true
}

// SameSegment reports whether both are from attempts at one segment, and so describe the same records.
func (m ObjectMetadata) SameSegment(other ObjectMetadata) bool {
	return m.Clock != 0 && m.Clock == other.Clock && m.Start == other.Start && m.LogID == other.LogID
}

// SameLog reports whether the object's offsets still stand for the same records in the claimed partition.
// For an object without a LogID that is assumed, unless the offsets are known to have been reused.
func (m ObjectMetadata) SameLog(claim connect.Claim) bool {
	return m.LogID == claim.LogID || m.LogID == "" && !claim.Reused
}
