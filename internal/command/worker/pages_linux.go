package worker

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the pages of the program's file that the process has touched so far. Initialising the
// packages touches most of the file, though a worker runs only the plugins that it is given. Linux maps a page again on use.
func releaseProgramPages() {
	program, _ := os.Executable() // after an error here, nothing matches
	mappings, _ := os.ReadFile("/proc/self/smaps")
	for _, r := range unchangedRanges(string(mappings), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED) // if it fails, the pages stay
	}
}

type addressRange struct{ start, end uintptr }

// unchangedRanges returns a file's read-only mappings, but for those that a loader or a debugger has written to.
func unchangedRanges(smaps, file string) (ranges []addressRange) {
	var (
		current     addressRange
		permissions string
	)
	for line := range strings.Lines(smaps) {
		if strings.HasSuffix(line, " "+file+"\n") && file != "" {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &current.start, &current.end, &permissions)
		} else if size, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			if strings.HasPrefix(permissions, "r-") && strings.TrimSpace(size) == "0 kB" {
				ranges = append(ranges, current)
			}
			permissions = ""
		}
	}
	return ranges
}
