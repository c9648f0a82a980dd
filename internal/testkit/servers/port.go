package servers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// FreePorts returns n different loopback ports that nothing listens on.
//
// They lie below the range that the kernel gives to outgoing connections, so no client takes one before its server
// has started, or while that server restarts.
func FreePorts(ctx context.Context, n int) ([]int, error) {
	const lowest, count, attempts = 12000, 20000, 200
	var held []net.Listener
	defer func() {
		for _, listener := range held {
			_ = listener.Close()
		}
	}()
	var ports []int
	for range attempts {
		port := lowest + rand.IntN(count)
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(port))
		if err != nil {
			continue
		}
		held = append(held, listener)
		ports = append(ports, port)
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("found no %d free ports on %s in %d attempts", n, loopback, attempts)
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
