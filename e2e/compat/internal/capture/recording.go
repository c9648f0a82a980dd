package capture

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Recording is Debezium's masked output for a case. Its file is Text under zstd, which stores a repeated schema once.
type Recording struct {
	// Input is the fingerprint of the case that was run, and Server the version of MySQL.
	Input, Server string
	Records       []Record
}

// Text renders records a part to a line, as Go string literals.
func Text(records []Record) []byte {
	var text []byte
	line := func(label string, body []byte) {
		if body == nil {
			text = fmt.Appendf(text, "%s null\n", label)
		} else {
			text = fmt.Appendf(text, "%s %#q\n", label, body)
		}
	}
	for _, r := range records {
		text = fmt.Appendf(text, "\nrecord %s %d\n", r.Topic, r.Partition)
		for _, header := range r.Headers {
			line("header "+strconv.Quote(header.Key), header.Value)
		}
		line("key", r.Key)
		line("value", r.Value)
	}
	return text
}

// Write stores the recording.
func (r Recording) Write(path string) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	text := fmt.Appendf(nil, "input %s\nserver %s\n%s", r.Input, r.Server, Text(r.Records))
	return errors.Join(os.WriteFile(path, encoder.EncodeAll(text, nil), 0o644), encoder.Close())
}

// ReadRecording loads what Write stored.
func ReadRecording(path string) (Recording, error) {
	compressed, err := os.ReadFile(path)
	if err != nil {
		return Recording{}, err
	}
	text, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		return Recording{}, fmt.Errorf("%s: %w", path, err)
	}
	var r Recording
	for line := range bytes.Lines(text) {
		if err := r.parseLine(strings.TrimSuffix(string(line), "\n")); err != nil {
			return Recording{}, fmt.Errorf("%s: line %.80q: %w", path, line, err)
		}
	}
	return r, nil
}

func (r *Recording) parseLine(line string) error {
	switch label, rest, _ := strings.Cut(line, " "); {
	case label == "":
	case label == "input":
		r.Input = rest
	case label == "server":
		r.Server = rest
	case label == "record":
		var record Record
		_, err := fmt.Sscan(rest, &record.Topic, &record.Partition)
		r.Records = append(r.Records, record)
		return err
	case len(r.Records) == 0:
		return errors.New("it belongs to no record")
	default:
		return r.Records[len(r.Records)-1].parsePart(label, rest)
	}
	return nil
}

func (r *Record) parsePart(label, rest string) (err error) {
	switch label {
	case "key":
		r.Key, err = parseBody(rest)
	case "value":
		r.Value, err = parseBody(rest)
	case "header":
		var quoted string
		quoted, err = strconv.QuotedPrefix(rest)
		if err != nil {
			return err
		}
		var header Header
		header.Key, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
		header.Value, err = parseBody(strings.TrimPrefix(rest, quoted+" "))
		r.Headers = append(r.Headers, header)
	default:
		err = errors.New("unknown label")
	}
	return err
}

func parseBody(literal string) ([]byte, error) {
	if literal == "null" {
		return nil, nil
	}
	body, err := strconv.Unquote(literal)
	return append([]byte{}, body...), err
}
