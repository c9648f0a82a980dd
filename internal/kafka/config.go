package kafka

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka/auth"
)

// Config is what every client needs.
type Config struct {
	Brokers        []string
	ClientID       string
	RequestTimeout time.Duration
	Security       auth.Security
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &c.Brokers, "bootstrap.servers", "The Kafka brokers to ask first, as host:port,host:port.", parseBrokers).Required()
	d.String(&c.ClientID, "client.id", "The name in the brokers' logs and quotas.").Default("millrace")
	d.Millis(&c.RequestTimeout, "request.timeout.ms", "How long to wait for a broker's reply.").Default("30000").Min(0)
	d.Rule(func() { c.RequestTimeout = min(max(c.RequestTimeout, shortestTimeout), math.MaxInt32*time.Millisecond) })
	c.Security.Define(d)
}

// ClientConfig is a [Config], a [ProducerConfig] or a [ConsumerConfig].
type ClientConfig interface {
	connect.Configurable
	common() *Config
}

func (c *Config) common() *Config { return c }

// Limited returns a config that also refuses what a connector may not ask of the worker.
func Limited(config ClientConfig, limits auth.Limits) connect.Configurable {
	return limitedConfig{config, limits}
}

type limitedConfig struct {
	config ClientConfig
	limits auth.Limits
}

func (l limitedConfig) Define(d *connect.ConfigDef) {
	l.config.Define(d)
	d.Rule(func() { l.limits.Check(d, l.config.common().Brokers, &l.config.common().Security) })
}

func parseBrokers(text string) ([]string, error) {
	var brokers []string
	for _, entry := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if _, address, ok := strings.Cut(entry, "://"); ok {
			entry = address
		}
		_, port, _ := net.SplitHostPort(entry) // a bad address has none
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, fmt.Errorf("expected host:port, not %q", entry)
		}
		brokers = append(brokers, entry)
	}
	if len(brokers) == 0 {
		return nil, fmt.Errorf("expected host:port, not %q", text)
	}
	return brokers, nil
}

// The limits of franz-go.
const (
	shortestTimeout             = 100 * time.Millisecond
	smallestBatch, largestBatch = 512, 1<<30 - 1<<20
)

// defineInterceptors refuses interceptors, except those that only report to a monitoring system.
func defineInterceptors(d *connect.ConfigDef) {
	const confluent = "io.confluent.monitoring.clients.interceptor.Monitoring"
	d.Unsupported("interceptor.classes", "Java interceptors cannot run here, so remove the setting",
		confluent+"ProducerInterceptor", confluent+"ConsumerInterceptor")
}

// ProducerConfig is a producer's settings.
type ProducerConfig struct {
	Config
	Acks        string
	Compression string
	Idempotent  bool
	Linger      time.Duration
	// LingersWhenIdle is false unless the user has set linger.ms.
	LingersWhenIdle bool
	MaxRequestSize  int
	BufferMemory    int64
	// TransactionalID makes the producer transactional. The worker sets it, never a user.
	TransactionalID    string
	TransactionTimeout time.Duration
	// ExistingTopicsOnly keeps the broker from creating a topic, with its default settings, for the producer.
	ExistingTopicsOnly bool
}

// Define implements [connect.Configurable].
func (c *ProducerConfig) Define(d *connect.ConfigDef) {
	c.Config.Define(d)
	connect.Enum(d, &c.Acks, "acks", "Which replicas must have a record before it counts as written.", "all", "-1", "1", "0").Default("all")
	// Any codec would shut out some reader of Java's records: KafkaJS and kafka-python come only with gzip, which costs too much.
	connect.Enum(d, &c.Compression, "compression.type", "The codec of record batches.", "none", "gzip", "snappy", "lz4", "zstd").Default("none")
	d.Bool(&c.Idempotent, "enable.idempotence", "Whether the broker drops a batch that a retry sent twice. Needs acks=all.").Default("true")
	d.Millis(&c.Linger, "linger.ms", "How long a batch waits for more records. Unless this is set, a source waits only while it is busy.").Default("5").Min(0)
	d.Int(&c.MaxRequestSize, "max.request.size", "The largest record, in bytes.").Default("1048576").Min(0)
	d.Long(&c.BufferMemory, "buffer.memory", "How many bytes may await acknowledgement.").Default("4194304").Min(0)
	d.Millis(&c.TransactionTimeout, "transaction.timeout.ms", "When the broker aborts an open transaction.").Default("60000").Min(1)
	// Java accepts values outside the limits of franz-go. Clamping them does not change the records.
	d.Rule(func() {
		c.LingersWhenIdle = d.IsSet("linger.ms")
		c.Linger = min(c.Linger, time.Minute)
		c.BufferMemory = max(c.BufferMemory, 1)
		c.MaxRequestSize = min(max(c.MaxRequestSize, smallestBatch), largestBatch)
	})
	d.Unsupported("partitioner.class", "records are placed by the murmur2 hash of their key, so remove the setting",
		"org.apache.kafka.clients.producer.internals.DefaultPartitioner")
	d.Unsupported("partitioner.ignore.keys", "records are placed by their key, so remove the setting", "false")
	defineInterceptors(d)
}

// ConsumerConfig is a consumer's settings.
type ConsumerConfig struct {
	Config
	Group             GroupConfig
	OffsetReset       OffsetReset
	Isolation         string
	FetchMinBytes     int
	FetchMaxBytes     int
	PartitionMaxBytes int
	FetchMaxWait      time.Duration
	MetadataMaxAge    time.Duration
}

// Define implements [connect.Configurable].
func (c *ConsumerConfig) Define(d *connect.ConfigDef) {
	c.Config.Define(d)
	d.String(&c.Group.ID, "group.id", "The consumer group.")
	d.Rule(func() {
		// A user who set a long heartbeat interval was counting on Java's longer default for the session.
		const javaSession = 45 * time.Second
		if !d.IsSet("session.timeout.ms") && 3*c.Group.HeartbeatInterval > c.Group.SessionTimeout {
			c.Group.SessionTimeout = javaSession
		}
	})
	c.Group.DefineTimers(d, "max.poll.interval.ms", "300000")
	connect.Parsed(d, &c.OffsetReset, "auto.offset.reset", "Where to start without a usable offset: earliest, latest, none or by_duration:P1D.",
		parseOffsetReset).Default(resetEarliest)
	connect.Enum(d, &c.Isolation, "isolation.level", "Whether aborted and open transactions are read.", "read_uncommitted", "read_committed").Default("read_committed")
	d.Int(&c.FetchMinBytes, "fetch.min.bytes", "How many bytes a fetch waits for.").Default("1").Min(0)
	d.Int(&c.FetchMaxBytes, "fetch.max.bytes", "About the most that one fetch returns, once unpacked.").Default("4194304").Min(0)
	d.Int(&c.PartitionMaxBytes, "max.partition.fetch.bytes", "About the most that it returns of one partition, as stored.").Default("1048576").Min(0)
	d.Millis(&c.FetchMaxWait, "fetch.max.wait.ms", "How long a fetch waits for fetch.min.bytes.").Default("500").Min(0)
	d.Millis(&c.MetadataMaxAge, "metadata.max.age.ms", "How often to look for new topics and partitions.").Default("5000").Min(0)
	d.Rule(func() {
		c.FetchMaxBytes = min(max(c.FetchMaxBytes, 1), largestBatch)
		c.PartitionMaxBytes = min(max(c.PartitionMaxBytes, 1), largestBatch)
	})
	defineInterceptors(d)
}

// replyLimit bounds the size of a fetch's reply, and of one batch after decompression.
// It is above what a broker takes in one request by default.
func (c *ConsumerConfig) replyLimit() int {
	return max(128<<20, c.FetchMaxBytes+defaultMaxBatch, c.PartitionMaxBytes+defaultMaxBatch)
}

// ReadsCommitted reports whether the consumer skips aborted transactions.
func (c *ConsumerConfig) ReadsCommitted() bool { return c.Isolation == "read_committed" }

// GroupConfig is the settings of a group member.
type GroupConfig struct {
	ID                string
	SessionTimeout    time.Duration
	RebalanceTimeout  time.Duration
	HeartbeatInterval time.Duration
}

// DefineTimers declares the three timers. The rebalance timeout has
// another name and default for workers than for consumers.
func (c *GroupConfig) DefineTimers(d *connect.ConfigDef, rebalanceKey, rebalanceDefault string) {
	d.Millis(&c.SessionTimeout, "session.timeout.ms", "How long Kafka waits for a silent worker before it removes the worker from the group.").Default("10000").Min(1)
	d.Millis(&c.RebalanceTimeout, rebalanceKey, "How long a rebalance waits for each member.").Default(rebalanceDefault).Min(1)
	// Members learn of a rebalance from a heartbeat's reply, so this bounds failover.
	d.Millis(&c.HeartbeatInterval, "heartbeat.interval.ms", "How often a worker sends a heartbeat to Kafka, and so learns of a rebalance.").Default("250").Min(1)
	d.Rule(func() {
		if c.SessionTimeout > 0 && c.HeartbeatInterval >= c.SessionTimeout {
			d.Reject("heartbeat.interval.ms", "must be less than session.timeout.ms")
		}
	})
}
