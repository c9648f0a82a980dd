package servers

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaOptions adjusts a broker. The zero value gives a small one that starts quickly.
type KafkaOptions struct {
	// Properties override the broker's own.
	Properties map[string]string
	// Listeners are the security protocols of further listeners, by their names.
	Listeners map[string]string
	// JavaOptions are further options of the JVM, such as system properties.
	JavaOptions []string
	// FullSpeed gives the JVM a large heap and its optimising compiler, for benchmarks.
	FullSpeed bool
}

// Kafka is one Apache Kafka node that is both broker and controller.
type Kafka struct {
	*Process
	// Addr is the host:port for bootstrap.servers.
	Addr string
	// Listeners are the addresses of the further listeners, by their names.
	Listeners map[string]string
}

// StartKafka starts an empty broker.
func StartKafka(ctx context.Context, opts KafkaOptions) (*Kafka, error) {
	ports, err := FreePorts(ctx, 2+len(opts.Listeners))
	if err != nil {
		return nil, err
	}
	k := &Kafka{Addr: address(ports[0])}
	k.Process, err = launch(ctx, "kafka", func(p *Process) error {
		props := brokerProperties(1, k.Addr, address(ports[1]), filepath.Join(p.Dir, "data"))
		k.Listeners = addListeners(props, opts.Listeners, ports[2:])
		maps.Copy(props, opts.Properties)
		if err := k.prepare(ctx, p, 1, props, opts.FullSpeed); err != nil {
			return err
		}
		p.command = slices.Insert(p.command, 1, opts.JavaOptions...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

func (k *Kafka) prepare(ctx context.Context, p *Process, node int, props map[string]string, fullSpeed bool) error {
	template, err := formattedKafkaFolder(ctx, node)
	if err != nil {
		return err
	}
	config := filepath.Join(p.Dir, "server.properties")
	if err := errors.Join(writeProperties(config, props), os.CopyFS(props["log.dirs"], os.DirFS(template))); err != nil {
		return err
	}
	p.ready = k.ping
	p.command, err = javaCommand(ctx, p.Dir, "WARN", fullSpeed, "kafka.Kafka", config)
	return err
}

func (k *Kafka) ping(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Ping(ctx)
}

func brokerProperties(node int, addr, controllerAddr, dataDir string) map[string]string {
	return map[string]string{
		"process.roles":             "broker,controller",
		"node.id":                   strconv.Itoa(node),
		"listeners":                 "PLAINTEXT://" + addr + ",CONTROLLER://" + controllerAddr,
		"advertised.listeners":      "PLAINTEXT://" + addr,
		"controller.listener.names": "CONTROLLER",
		"controller.quorum.voters":  strconv.Itoa(node) + "@" + controllerAddr,
		"log.dirs":                  dataDir,

		"offsets.topic.replication.factor":         "1",
		"offsets.topic.num.partitions":             "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
		"transaction.state.log.num.partitions":     "1",
		"group.initial.rebalance.delay.ms":         "0",
		"group.min.session.timeout.ms":             "500",
		"log.cleaner.dedupe.buffer.size":           "8388608",
		"log.index.size.max.bytes":                 "1048576",
	}
}

func addListeners(props, protocols map[string]string, ports []int) (addresses map[string]string) {
	addresses = map[string]string{}
	props["listener.security.protocol.map"] = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for name, protocol := range protocols {
		addresses[name] = address(ports[len(addresses)])
		props["listeners"] += "," + name + "://" + addresses[name]
		props["advertised.listeners"] += "," + name + "://" + addresses[name]
		props["listener.security.protocol.map"] += "," + name + ":" + protocol
	}
	return addresses
}

// formattedKafkaFolder returns an empty log folder to copy, which saves each broker the start of a second JVM.
func formattedKafkaFolder(ctx context.Context, node int) (string, error) {
	jars, err := KafkaJars(ctx)
	if err != nil {
		return "", err
	}
	dir, err := cached("kafka-data-"+fingerprint(jars, strconv.Itoa(node)), func(dir string) error {
		config := filepath.Join(dir, "server.properties")
		// Formatting checks the addresses, but neither opens nor records them.
		props := brokerProperties(node, address(9092), address(9093), filepath.Join(dir, "data"))
		if err := writeProperties(config, props); err != nil {
			return err
		}
		command, err := javaCommand(ctx, dir, "WARN", false,
			"kafka.tools.StorageTool", "format", "--config", config, "--cluster-id", "bWlsbHJhY2UtdGVzdGluZw")
		if err != nil {
			return err
		}
		return run(ctx, command[0], command[1:]...)
	})
	return filepath.Join(dir, "data"), err
}
