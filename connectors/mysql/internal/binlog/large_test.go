package binlog

import (
	"bytes"
	"testing"
)

func TestALargeEventIsCheckedWhetherOrNotItIsOmitted(t *testing.T) {
	const start, bodySize = 1000, 300 << 10
	for _, omitted := range []bool{false, true} {
		for _, damaged := range []bool{false, true} {
			w := &writer{end: start, checksums: true}
			packet := append([]byte{0}, w.add(TypeRowsQuery, make([]byte, bodySize)).dump...)
			if damaged {
				packet[bodySize/2] ^= 1
			}
			r := &Reader{checksums: true, end: start, omitter: omitter{Omissions: Omissions{Queries: omitted}}}
			packet, err := r.readLarge(bytes.NewReader(packet))
			if err == nil {
				_, err = r.accept(packet[1:])
			}
			if e := r.event; (err != nil) != damaged || !damaged && (e.Start != start || e.End != w.end || (len(e.Body) < bodySize) != omitted) {
				t.Errorf("omitted %t, damaged %t: %d bytes from %d to %d, and %v", omitted, damaged, len(e.Body), e.Start, e.End, err)
			}
		}
	}
}
