// Package javaconfig has what the S3 sink needs to read a config as Java's sinks do: whose sink the config was
// written for, settings that name a Java class, and settings that are checked only if they are used.
package javaconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// DefineClass declares a setting whose value is a key of choices. A name may be in any
// letter case, and without its package.
func DefineClass[T any](d *connect.ConfigDef, dst *T, name, doc string, choices map[string]T) *connect.Key {
	return connect.Parsed(d, dst, name, doc, ClassParser(choices))
}

// ClassParser returns what [DefineClass] parses with.
func ClassParser[T any](choices map[string]T) func(string) (T, error) {
	names := slices.Sorted(maps.Keys(choices))
	return func(text string) (none T, _ error) {
		for _, class := range names {
			if strings.EqualFold(text, class) || strings.EqualFold(text, class[strings.LastIndexByte(class, '.')+1:]) {
				return choices[class], nil
			}
		}
		return none, fmt.Errorf("not supported by Millrace; expected %s", strings.Join(names, " or "))
	}
}

// Vendor tells whose sink a config was written for.
type Vendor int

// The vendors.
const (
	Confluent Vendor = iota
	Aliyun
)

// The connectors' classes.
const (
	ConfluentConnector = "io.confluent.connect.s3.S3SinkConnector"
	AliyunConnector    = "com.aliyun.oss.connect.kafka.OSSSinkConnector"
)
