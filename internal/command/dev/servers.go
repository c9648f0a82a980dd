// Package dev is `millrace dev`: a worker with an embedded Kafka broker, S3 server and Iceberg catalog.
//
// The servers are stand-ins for trying Millrace out. They listen on loopback only, check no credentials, and promise neither
// durability nor, across a restart, transactions.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Options says where the servers keep their data and listen.
type Options struct {
	// Dir is created if it is missing. An object is the file Dir/s3/buckets/BUCKET/KEY.
	Dir string
	// A port of 0 means any free one.
	KafkaPort, S3Port int
	// Buckets are created if they are missing. The first holds the Iceberg tables.
	Buckets []string
	// Logger gets the servers' errors. Nil discards them.
	Logger *slog.Logger
}

// Servers is a running broker and S3 server.
type Servers struct {
	// KafkaAddr is the broker's host:port.
	KafkaAddr string
	// S3URL takes path-style requests, signed with any key or none.
	S3URL string
	// CatalogURL is that of the Iceberg REST catalog.
	CatalogURL string

	closers []func() error
}

// Start returns once both servers accept connections. They run until Close, not until ctx ends, so that a worker that
// is stopping can still commit to them.
func Start(ctx context.Context, opts Options) (*Servers, error) {
	if opts.Dir == "" {
		return nil, errors.New("the embedded servers need a folder for their data; give one with --dir")
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	s := &Servers{}
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Servers) start(ctx context.Context, opts Options) error {
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return fmt.Errorf("%w; choose another folder with --dir", err)
	}
	lock, err := lockFolder(opts.Dir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, lock.Close)

	listener, err := listen(ctx, opts.KafkaPort, "--kafka-port")
	if err != nil {
		return err
	}
	stop, err := serveKafka(listener, filepath.Join(opts.Dir, "kafka"), opts.Logger)
	if err != nil {
		return err
	}
	s.KafkaAddr = listener.Addr().String()
	s.closers = append(s.closers, stop)

	handler, err := newS3Handler(filepath.Join(opts.Dir, "s3"), opts.Buckets)
	if err != nil {
		return err
	}
	listener, err = listen(ctx, opts.S3Port, "--s3-port")
	if err != nil {
		return err
	}
	s.S3URL = "http://" + listener.Addr().String()
	s.CatalogURL = s.S3URL + catalogPath
	handler, err = withCatalog(handler, s.S3URL, opts)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	s.closers = append(s.closers, serveHTTP(listener, refuseUnsafe(handler)))
	return nil
}

// Close stops the servers and saves the broker's state. A second call does nothing.
func (s *Servers) Close() error {
	var err error
	for _, stop := range slices.Backward(s.closers) {
		err = errors.Join(err, stop())
	}
	s.closers = nil
	return err
}

func listen(ctx context.Context, port int, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port with %s", err, flag)
	}
	return listener, nil
}

// lockFolder keeps a second process from writing to the same logs. Closing the file releases the lock.
func lockFolder(dir string) (*os.File, error) {
	file, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another folder with --dir", err)
	}
	if err := tryLock(file); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w; stop the other `millrace dev` that uses it, or choose another "+
			"folder with --dir", dir, err)
	}
	return file, nil
}
