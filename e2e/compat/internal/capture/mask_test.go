package capture

import (
	"cmp"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestMaskHidesOnlyWhatVaries(t *testing.T) {
	run := Run{Time: time.Unix(1800000000, 0), ServerUUID: "3e11fa47-71ca-11e1-9e33-c80aa9429562"}
	for body, want := range map[string]string{
		`{"ts_ms":1800000001234,"ts_ns":1800000001234567890}`: `{"ts_ms":"<clock>","ts_ns":"<clock>"}`,
		`{"ts_sec" : 1800000001}`:                             `{"ts_sec" : "<clock>"}`,
		`{"__source_ts_ms":1800028801000}`:                    `{"__source_ts_ms":"<clock +8 h>"}`,
		`{"version":"3.7.1.Final","connector":"mysql"}`:       `{"version":"<version>","connector":"mysql"}`,
		`{"__version":"dev"}`:                                 `{"__version":"<version>"}`,
		`{"gtid":"3e11fa47-71ca-11e1-9e33-c80aa9429562:7"}`:   `{"gtid":"` + ServerUUID + `:7"}`,
		`{"additional_data":{"b":"1","a":"2"}}`:               `{"additional_data":{"a":"2","b":"1"}}`,
		`{"timestamp":1800000001234}`:                         `{"timestamp":"<clock>"}`,
		`{"id":"019b5a2e-7c1d-7abc-8def-0123456789ab"}`:       `{"id":"<uuid>"}`,
		`{"id":"3e11fa47-71ca-11e1-9e33-c80aa9429562:7"}`:     `{"id":"` + ServerUUID + `:7"}`,

		`{"ts_ms":1700000001000}`:     "", // a binlog time
		`{"ts_us":1800000001234}`:     "", // the wrong unit
		`{"ts_ms":0}`:                 "",
		`{"created":1800000001234}`:   "",
		`{"version":"2","name":"ab"}`: "",
		`{"pos":157}`:                 "",
	} {
		if got := run.Mask([]Record{{Value: []byte(body)}})[0].Value; string(got) != cmp.Or(want, body) {
			t.Errorf("%s became %s, want %s", body, got, cmp.Or(want, body))
		}
	}
}

func TestMaskHidesTheRunIDAndClocksInHeaders(t *testing.T) {
	const id = "019b5a2e-7c1d-7abc-8def-0123456789ab"
	got := Run{Time: time.Unix(1800000000, 0)}.Mask([]Record{{Headers: []Header{
		{runIDHeader, []byte(id)}, {runIDHeader, []byte("")}, {"other", []byte(id)}, {"__ts_ms", []byte("1800000001234")},
	}}})
	want := Record{Headers: []Header{
		{runIDHeader, []byte("<run id>")}, {runIDHeader, []byte("")}, {"other", []byte(id)}, {"__ts_ms", []byte("<clock>")},
	}}
	if !got[0].Equal(want) {
		t.Errorf("got %q", got[0].Headers)
	}
}

func TestRecordingKeepsEveryByte(t *testing.T) {
	path := filepath.Join(t.TempDir(), "java.zst")
	want := Recording{Input: "ab", Server: "8.4.2", Records: append(output(), Record{
		Topic: "t", Partition: 2, Key: []byte{}, Value: []byte("`\r\n\xff\x00"), Headers: []Header{{"a \"b\"", []byte("null")}},
	})}
	if err := want.Write(path); err != nil {
		t.Fatal(err)
	}
	got, err := ReadRecording(path)
	if err != nil || got.Input != want.Input || got.Server != want.Server ||
		!slices.EqualFunc(got.Records, want.Records, Record.Equal) {
		t.Errorf("got %v and %s", err, Text(got.Records))
	}
}
