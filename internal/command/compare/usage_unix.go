//go:build unix

package compare

import (
	"fmt"
	"io"
	"runtime"
	"syscall"
	"time"
)

// printUsage says what the process has cost so far.
func printUsage(w io.Writer) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return
	}
	peakKiB := usage.Maxrss
	if runtime.GOOS == "darwin" { // It counts bytes.
		peakKiB >>= 10
	}
	fmt.Fprintf(w, "Millrace used %.1f s of CPU and at most %d MiB of memory, which includes reading and comparing Java's records.\n",
		time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds(), peakKiB>>10)
}
