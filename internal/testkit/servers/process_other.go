//go:build !linux

package servers

import "syscall"

// childAttributes leaves a server in its parent's process group, so that Ctrl-C ends it too. Only Linux can tie a
// child's life to its parent's.
func childAttributes() *syscall.SysProcAttr { return nil }
