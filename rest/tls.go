package rest

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/java/keystore"
)

const rereadInterval = 10 * time.Second

// tlsConfigs are for the listeners, and for the calls to other workers.
type tlsConfigs struct{ server, client *tls.Config }

func readTLS(ssl *keystore.SSL, certificateName string) (configs tlsConfigs, err error) {
	configs.server, err = ssl.Server()
	if err != nil {
		return tlsConfigs{}, err
	}
	configs.client, err = ssl.Client()
	if err != nil {
		return tlsConfigs{}, err
	}
	configs.client.ServerName = certificateName
	return configs, nil
}

// tlsSource reads the stores again as connections are made, so that a renewed certificate needs no restart.
type tlsSource struct {
	config *Config
	logger *slog.Logger

	mu      sync.Mutex
	configs tlsConfigs
	readAt  time.Time
}

// latest returns nil configs if no listener is https.
func (s *tlsSource) latest() tlsConfigs {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.configs.server == nil || time.Since(s.readAt) < rereadInterval {
		return s.configs
	}
	s.readAt = time.Now()
	configs, err := readTLS(&s.config.ssl, s.config.certificateName)
	if err != nil {
		s.logger.Warn("cannot read the listeners' stores again, so the worker keeps its earlier certificate", "error", err)
		return s.configs
	}
	s.configs = configs
	return configs
}

func (s *tlsSource) forServer(*tls.ClientHelloInfo) (*tls.Config, error) {
	return s.latest().server, nil
}

func (s *tlsSource) forClient() *tls.Config { return s.latest().client }
