//go:build !long

package appender

// The simulation tries one in every faultStride of its faults.
const faultStride, runsWithManyFaults = 251, 1
