package partition

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

const maxKeyBytes = 1024

// Names builds object keys.
type Names struct {
	root               string
	directoryDelimiter string
	fileDelimiter      string
	offsetWidth        int
	collapses          bool
	fileName           *regexp.Regexp
}

func (n *Names) define(d *connect.ConfigDef) {
	d.String(&n.root, "topics.dir", "Directory that holds the directories of the topics. Blank means none.").Default("topics")
	d.String(&n.directoryDelimiter, "directory.delim", "Text between directories.").Default("/")
	d.String(&n.fileDelimiter, "file.delim", "Text between topic, partition and offset in a name.").Default("+")
	d.Int(&n.offsetWidth, "filename.offset.zero.pad.width", "Least number of digits of the offset in an object's name.").
		Default("10").Min(0).Max(255)
	d.Rule(func() {
		// A topic's name may hold the delimiter, so the last two numbers in a file name are the partition and the offset.
		delimiter := regexp.QuoteMeta(strings.ToValidUTF8(n.fileDelimiter, ""))
		n.fileName = regexp.MustCompile(`^(.+)` + delimiter + `(\d+)` + delimiter + `(\d+)(?:\D.*)?$`)
		if strings.Trim(n.fileDelimiter, "0123456789") == "" {
			d.Reject("file.delim", "must hold something other than digits, or two objects could get one name")
		}
		n.rejectBadText(d, "topics.dir", n.root)
		n.rejectBadText(d, "directory.delim", "a"+n.directoryDelimiter+"b")
		n.rejectBadText(d, "file.delim", "a"+n.fileDelimiter+"b")
	})
}

func (n *Names) rejectBadText(d *connect.ConfigDef, setting, text string) {
	if err := checkKey(text); err != nil {
		d.Reject(setting, err.Error())
	}
}

// Prefix starts every key.
func (n *Names) Prefix() string {
	if n.root == "" {
		return ""
	}
	return n.collapse(n.root + n.directoryDelimiter)
}

// Key names the object that starts with r. The routed topic names the directory
// and the original one the file, so that merged topics never share a key.
func (n *Names) Key(r *connect.Record, original connect.TopicPartition, path, extension string) (string, error) {
	key := n.collapse(fmt.Sprintf("%s%s%s%s%s%s%s%d%s%0*d%s", n.Prefix(), r.Topic, n.directoryDelimiter, path, n.directoryDelimiter,
		original.Topic, n.fileDelimiter, original.Partition, n.fileDelimiter, n.offsetWidth, r.Offset, extension))
	if err := checkKey(key); err != nil {
		return "", fmt.Errorf("%w, as %.200q would; change the transform or setting that gives this name", err, key)
	}
	return key, nil
}

// HasDirectories reports whether readers see the levels of a key as directories.
func (n *Names) HasDirectories() bool { return n.directoryDelimiter == "/" }

// FilesLieInPartitionDirectory reports whether each object lies directly in its partitioner's directory.
func (n *Names) FilesLieInPartitionDirectory() bool {
	return n.HasDirectories() && !strings.Contains(n.fileDelimiter, "/")
}

// IsReserved reports whether a key or a prefix lies in the directory where sinks store floors, and no records.
func (n *Names) IsReserved(key string) bool {
	return strings.HasPrefix(key, n.Directory(table.ReservedDirectory))
}

// Origin reads the partition and the first offset from a key such as [Names.Key] makes.
func (n *Names) Origin(key string) (tp connect.TopicPartition, offset int64, ok bool) {
	below, inside := strings.CutPrefix(key, n.Prefix())
	// Each slash in the file name's two delimiters makes it span one more level.
	inName := 1 + 2*strings.Count(n.fileDelimiter, "/")
	levels := strings.Split(below, "/")
	if !inside || n.IsReserved(key) || !n.HasDirectories() || len(levels) <= inName {
		return tp, 0, false
	}
	parts := n.fileName.FindStringSubmatch(strings.Join(levels[len(levels)-inName:], "/"))
	if parts == nil {
		return tp, 0, false
	}
	partition, partitionErr := strconv.ParseInt(parts[2], 10, 32)
	offset, offsetErr := strconv.ParseInt(parts[3], 10, 64)
	return connect.TopicPartition{Topic: parts[1], Partition: int32(partition)}, offset, partitionErr == nil && offsetErr == nil
}

// checkKey refuses what a store cannot hold or list, and what a proxy or a
// reader would resolve to some other place.
func checkKey(key string) error {
	switch {
	case len(key) > maxKeyBytes:
		return fmt.Errorf("an object key cannot have more than %d bytes", maxKeyBytes)
	case !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl):
		return errors.New("an object key cannot hold control characters or bytes that are not UTF-8")
	}
	for level := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '/' || r == '\\' }) {
		if level == "." || level == ".." {
			return errors.New(`an object key cannot have a directory named "." or ".."`)
		}
	}
	return nil
}
