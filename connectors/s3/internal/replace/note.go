package replace

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Note is kept with each object, and describes its cut.
type Note struct {
	// Start is the offset of the cut's first record.
	Start int64
	// End and Objects are 0 in an object that began to upload before its cut was sealed.
	End     int64
	Objects int
	// Clock is the cut's, and LogID its claim's. Objects of earlier releases have neither.
	Clock int64
	LogID string
}

const noteFormat = "start=%d,end=%d,objects=%d,clock=%d"

func (n Note) String() string {
	return fmt.Sprintf(noteFormat, n.Start, n.End, n.Objects, n.Clock) + ",log=" + n.LogID
}

// ParseNote returns the zero Note for text that is none.
func ParseNote(text string) (n Note, ok bool) {
	const leastFields = 3
	if fields, _ := fmt.Sscanf(text, noteFormat, &n.Start, &n.End, &n.Objects, &n.Clock); fields < leastFields {
		return Note{}, false
	}
	_, n.LogID, _ = strings.Cut(text, ",log=")
	return n, true
}

// SameCut reports whether both notes are from attempts at one cut, and so describe the same records.
func (n Note) SameCut(other Note) bool {
	return n.Clock != 0 && n.Clock == other.Clock && n.Start == other.Start && n.LogID == other.LogID
}

// From reports whether the object's offsets name the records that they name in the claimed partition.
// One that does not say counts, unless the offsets are known to have been reused.
func (n Note) From(claim connect.Claim) bool {
	return n.LogID == claim.LogID || n.LogID == "" && !claim.Reused
}
