package servers

import "syscall"

// childAttributes makes the kernel kill a server whose parent dies without stopping it, as a test that times out does.
// Its own process group keeps Ctrl-C from reaching it before the parent has stopped things in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
