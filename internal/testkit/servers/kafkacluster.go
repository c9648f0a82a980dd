package servers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Relayed names the listener of a cluster's node that clients reach through a relay.
const Relayed = "RELAYED"

// StartKafkaCluster starts one node for each relay's address, which its listener [Relayed] advertises. Topics have a
// replica on every node, and writes need all but one. props override each node's properties.
func StartKafkaCluster(ctx context.Context, relays []string, props map[string]string) ([]*Kafka, error) {
	const portsPerNode = 3
	ports, err := FreePorts(ctx, portsPerNode*len(relays))
	if err != nil {
		return nil, err
	}
	nodes := make([]*Kafka, len(relays))
	voters := make([]string, len(relays))
	for i := range relays {
		voters[i] = fmt.Sprint(i+1, "@", address(ports[portsPerNode*i+1]))
	}
	replicas, inSync := strconv.Itoa(len(relays)), strconv.Itoa(len(relays)-1)
	var starting errgroup.Group // No node is ready before most have started.
	for i, relay := range relays {
		own := ports[portsPerNode*i:]
		k := &Kafka{Addr: address(own[0])}
		nodes[i] = k
		starting.Go(func() (err error) {
			k.Process, err = launch(ctx, "kafka", func(p *Process) error {
				all := brokerProperties(i+1, k.Addr, address(own[1]), filepath.Join(p.Dir, "data"))
				k.Listeners = addListeners(all, map[string]string{Relayed: "PLAINTEXT"}, own[2:])
				maps.Copy(all, map[string]string{
					"advertised.listeners": "PLAINTEXT://" + k.Addr + "," + Relayed + "://" + relay, "controller.quorum.voters": strings.Join(voters, ","),
					"default.replication.factor": replicas, "offsets.topic.replication.factor": replicas, "transaction.state.log.replication.factor": replicas,
					"min.insync.replicas": inSync, "transaction.state.log.min.isr": inSync,
				})
				maps.Copy(all, props)
				return k.prepare(ctx, p, i+1, all, false)
			})
			return err
		})
	}
	err = starting.Wait()
	if err == nil {
		return nodes, nil
	}
	for _, k := range nodes {
		if k.Process != nil {
			err = errors.Join(err, k.Close())
		}
	}
	return nil, err
}
