package iceberg

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"iter"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The name of each file of ours has a checksum of its table's UUID, the time when it was named, and random letters.
// That is how the removal of orphans tells it from the files of other engines, and of other tables in the same directory.
const fileNamePattern = `millrace-([0-9a-f]{8})-([0-9]{1,18})-[a-z2-7]{16}`

var (
	fileName     = regexp.MustCompile(fileNamePattern)
	fileLocation = regexp.MustCompile(`[a-z0-9]+://[^",\s]*` + fileNamePattern + `[.a-z0-9]*`)
)

func tableChecksum(m *Metadata) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(m.UUID)))
}

func newFileName(m *Metadata, now time.Time) string {
	return fmt.Sprintf("millrace-%s-%d-%s", tableChecksum(m), now.UnixMilli(), strings.ToLower(rand.Text()[:16]))
}

// namedAt returns when newFileName named a file for this table, if it did.
func namedAt(m *Metadata, location string) (_ time.Time, ours bool) {
	match := fileName.FindStringSubmatch(path.Base(location))
	if match == nil || match[1] != tableChecksum(m) {
		return time.Time{}, false
	}
	millis, _ := strconv.ParseInt(match[2], 10, 64)
	return time.UnixMilli(millis), true
}

// attachments returns the locations of our files that the values of properties or of a summary hold.
func attachments(values iter.Seq2[string, string]) []string {
	var locations []string
	for name, value := range values {
		if strings.HasPrefix(name, "millrace.") {
			locations = append(locations, fileLocation.FindAllString(value, -1)...)
		}
	}
	return locations
}

func (m *Metadata) dataDirectory() string     { return m.directory("write.data.path", "data") }
func (m *Metadata) metadataDirectory() string { return m.directory("write.metadata.path", "metadata") }

func (m *Metadata) directory(property, standard string) string {
	return strings.TrimRight(m.Properties.Get(property, strings.TrimRight(m.Location, "/")+"/"+standard), "/")
}
