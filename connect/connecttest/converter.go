package connecttest

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// CheckConverter writes the values of records that a converter must accept, and
// returns the bytes. It checks that the converter appends, reads back what it
// wrote, keeps a null a null, and does not panic on other data or on truncated bytes.
func CheckConverter(plugin connect.ConverterPlugin, config connect.Props, records ...connect.Record) (encoded [][]byte, err error) {
	if err := CheckPlugin(plugin); err != nil {
		return nil, err
	}
	converter, err := configure(plugin, config.With(connect.Props{connect.ConverterTypeKey: "value"}))
	if err != nil {
		return nil, err
	}
	for i, r := range records {
		data, err := roundTrip(converter, r)
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
		encoded = append(encoded, data)
	}
	if data, err := roundTrip(converter, connect.Record{Topic: "odd"}); err != nil || data != nil {
		return nil, errors.Join(errors.New("a tombstone does not stay a Kafka null"), err)
	}
	for _, r := range oddRecords() {
		if _, err := encode(converter, r); errors.Is(err, errPanic) {
			return nil, fmt.Errorf("writing %v: %w", r.Value, err)
		}
	}
	return encoded, nil
}

func encode(converter connect.Converter, r connect.Record) (data []byte, err error) {
	const earlier = "earlier bytes"
	var null, appended bool
	if err := guard(func() (err error) {
		var arena connect.Arena
		defer arena.Poison()
		data, null, err = converter.Encode([]byte(earlier), r.Topic, r.ValueSchema, newBatch(&arena, r)[0].Value)
		return err
	}); err != nil {
		return nil, err
	}
	data, appended = bytes.CutPrefix(data, []byte(earlier))
	switch {
	case !appended || null && len(data) > 0:
		return nil, errors.New("Encode must append to dst, and append nothing for a null")
	case null:
		return nil, nil
	}
	return data, nil
}

func decode(converter connect.Converter, topic string, data []byte) (r connect.Record, err error) {
	r.Topic = topic
	err = guard(func() (err error) {
		var arena connect.Arena
		defer arena.Poison()
		r.ValueSchema, r.Value, err = converter.Decode(&arena, topic, data)
		r.Value = r.Value.Clone()
		return err
	})
	return r, err
}

// roundTrip compares bytes and not values, since a converter need not keep types.
func roundTrip(converter connect.Converter, r connect.Record) ([]byte, error) {
	data, err := encode(converter, r)
	if err != nil {
		return nil, err
	}
	read, err := decode(converter, r.Topic, data)
	if err == nil {
		err = checkRecord(&read)
	}
	if err != nil {
		return nil, fmt.Errorf("reading what it wrote: %w", err)
	}
	if again, err := encode(converter, read); err != nil || !bytes.Equal(again, data) {
		return nil, errors.Join(fmt.Errorf("it wrote %q, but %q after reading that", data, again), err)
	}
	if _, err := decode(converter, r.Topic, data); err != nil {
		return nil, fmt.Errorf("reading what it wrote a second time: %w", err)
	}
	for size := range min(len(data), 1000) {
		if _, err := decode(converter, r.Topic, data[:size:size]); errors.Is(err, errPanic) {
			return nil, fmt.Errorf("reading the first %d bytes: %w", size, err)
		}
	}
	return data, nil
}
