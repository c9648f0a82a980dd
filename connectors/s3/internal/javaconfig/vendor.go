// Package javaconfig has what the S3 sink needs to read a config as Java's sinks do: whose sink the config was
// written for, and settings that are checked only if they are used.
package javaconfig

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
