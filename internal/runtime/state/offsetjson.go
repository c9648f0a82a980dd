package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// offsetKey returns the key of a source partition. Java matches keys byte for
// byte, so members come in its HashMap's order and are escaped as it does.
func offsetKey(connector string, partition connect.SourcePartition) (string, error) {
	key := append(jsoncodec.AppendString([]byte{'['}, connector), ',')
	key, err := appendFlat(key, partition)
	return string(append(key, ']')), err
}

func appendFlat(dst []byte, members map[string]any) ([]byte, error) {
	if members == nil {
		return append(dst, "null"...), nil
	}
	dst = append(dst, '{')
	for i, name := range javafmt.HashMapOrder(slices.Sorted(maps.Keys(members))) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(jsoncodec.AppendString(dst, name), ':')
		switch value := reflect.ValueOf(members[name]); {
		case !value.IsValid():
			dst = append(dst, "null"...)
		case value.Kind() == reflect.String:
			dst = jsoncodec.AppendString(dst, value.String())
		case value.Kind() == reflect.Bool:
			dst = strconv.AppendBool(dst, value.Bool())
		case value.CanInt():
			dst = strconv.AppendInt(dst, value.Int(), 10)
		case value.CanUint():
			dst = strconv.AppendUint(dst, value.Uint(), 10)
		case value.CanFloat():
			dst = javafmt.AppendDouble(dst, value.Float())
		default:
			return nil, fmt.Errorf("%q is a %s, and an offset holds only strings, numbers and booleans", name, value.Type())
		}
	}
	return append(dst, '}'), nil
}

func parseOffsetKey(key []byte) (connector string, partition connect.SourcePartition, err error) {
	var parts []json.RawMessage
	if json.Unmarshal(key, &parts) != nil || len(parts) != 2 || json.Unmarshal(parts[0], &connector) != nil {
		return "", nil, errors.New(`its key is not ["connector name",{partition}]`)
	}
	partition, err = ParseFlat(parts[1])
	return connector, partition, err
}

// ParseFlat reads a source partition or offset. JSON's null gives nil.
func ParseFlat(text []byte) (map[string]any, error) {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if !json.Valid(text) || decoder.Decode(&members) != nil {
		return nil, errors.New("expected a JSON object")
	}
	for name, value := range members {
		switch value := value.(type) {
		case map[string]any, []any:
			return nil, fmt.Errorf("%q must be a string, a number or a boolean", name)
		case json.Number:
			var err error
			members[name], err = value.Int64()
			if err != nil {
				members[name], err = value.Float64()
				if err != nil {
					return nil, fmt.Errorf("%q is out of range", name)
				}
			}
		}
	}
	return members, nil
}
