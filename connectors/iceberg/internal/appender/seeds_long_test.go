//go:build long

package appender

const seeds, faultStride, runsWithManyFaults = 2, 1, 200
