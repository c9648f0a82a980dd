//go:build !long

package appender

// seeds is how many seeds the simulation runs. It tries one in every faultStride of all faults at all steps.
const seeds, faultStride, runsWithManyFaults = 2, 499, 1
