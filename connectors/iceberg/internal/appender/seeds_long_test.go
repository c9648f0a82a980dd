//go:build long

package appender

const faultStride, runsWithManyFaults = 1, 60
