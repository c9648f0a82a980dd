package compare

import "io"

// printUsage prints nothing, since Windows has no getrusage.
func printUsage(io.Writer) {}
