package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const probeTimeout = 5 * time.Second

// SettingsError is a failure that wrong security settings have caused, so a retry would not help.
type SettingsError struct{ error }

func (e SettingsError) Unwrap() error { return e.error }

// Diagnose is [Security.Explain], and also recognizes a wrong security protocol.
// A listener with another security protocol just closes the connection, as a stopping broker does.
// So Diagnose asks the listener for its protocol, unless the client has connected with these settings before.
func (s *Security) Diagnose(ctx context.Context, address string, err error, hasConnected bool) error {
	if explained := s.Explain(err); explained != nil {
		return explained
	}
	failure, isNetwork := errors.AsType[*net.OpError](err)
	unreachable := isNetwork && failure.Op == "dial"
	if hasConnected || unreachable || errors.As(err, new(OutageError)) {
		return nil
	}
	if mismatch := s.protocolMismatch(ctx, address); mismatch != "" {
		return SettingsError{errors.New(mismatch + " (tasks do not inherit the worker's security settings: repeat them " +
			"under producer. and consumer., and a schema history's under its own prefixes)")}
	}
	return nil
}

// Explain returns an error with the remedy if err reports refused credentials or certificates, and otherwise nil.
// That is a [SettingsError], or an [OutageError] if the same settings have worked. It does no I/O.
func (s *Security) Explain(err error) error {
	var remedy string
	switch {
	case errors.As(err, new(SettingsError)):
		return err
	case errors.Is(err, kerr.SaslAuthenticationFailed) && s.login != nil:
		return s.login.refused(err)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		remedy = "the listener does not offer this mechanism; set sasl.mechanism to one of its sasl.enabled.mechanisms"
	case errors.Is(err, kerr.IllegalSaslState):
		remedy = "the listener takes no login; set security.protocol=" + protocolName(s.tls)
	case errors.As(err, new(x509.HostnameError)):
		remedy = "the broker's certificate does not name its host; reissue it with that subject alternative name, " +
			"or set ssl.endpoint.identification.algorithm to an empty value"
	case errors.As(err, new(x509.CertificateInvalidError)):
		remedy = "the broker's certificate is not valid; renew it, or check this machine's clock"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		remedy = "the broker's certificate is not trusted; put its authority in ssl.truststore.location"
	case isAlert(err, "bad certificate", "certificate required", "unknown certificate", "unknown certificate authority",
		"unsupported certificate", "expired certificate", "revoked certificate"):
		remedy = "the broker wants a valid client certificate from an authority that it trusts; check ssl.keystore.location"
	case isAlert(err, "handshake failure", "protocol version not supported", "insufficient security level"):
		remedy = "the broker refuses the TLS handshake; check ssl.enabled.protocols, ssl.cipher.suites and ssl.keystore.location"
	default:
		return nil
	}
	return SettingsError{fmt.Errorf("%s: %w", remedy, err)}
}

// isAlert reports whether the peer sent one of the TLS alerts, of which crypto/tls exports only the text.
func isAlert(err error, names ...string) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error" && slices.Contains(names, strings.TrimPrefix(failure.Err.Error(), "tls: "))
}

// protocolName returns the value of security.protocol for a listener without a login.
func protocolName(config *tls.Config) string {
	if config == nil {
		return "PLAINTEXT"
	}
	return "SSL"
}

// protocolMismatch says how the listener differs from the settings, or returns
// "" if it does not or is silent.
func (s *Security) protocolMismatch(ctx context.Context, address string) string {
	offered, err := askMechanisms(ctx, address, s.tls)
	switch {
	case errors.Is(err, errSpeaksTLS):
		return "the listener wants TLS; set security.protocol to SSL or SASL_SSL"
	case err == nil && len(offered) > 0 && s.login == nil:
		return fmt.Sprintf("the listener wants a login with %s; set security.protocol=%s, sasl.mechanism and sasl.jaas.config",
			strings.Join(offered, " or "), "SASL_"+protocolName(s.tls))
	case err != nil && s.tls != nil:
		offered, err = askMechanisms(ctx, address, nil)
		if err != nil {
			return ""
		}
		protocol := "PLAINTEXT"
		if len(offered) > 0 {
			protocol = "SASL_PLAINTEXT"
		}
		return "the listener has no TLS; name one that has in bootstrap.servers, or set security.protocol=" + protocol
	}
	return ""
}

// askMechanisms returns the SASL mechanisms of a listener, none if it takes no
// login. It asks for a mechanism that does not exist, and sends no credentials.
func askMechanisms(ctx context.Context, address string, config *tls.Config) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	reply := kmsg.SASLHandshakeResponse{Version: 1}
	if err := roundTrip(socket, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "WHICH"}, &reply, "millrace"); err != nil {
		return nil, err
	}
	if reply.ErrorCode != kerr.UnsupportedSaslMechanism.Code {
		return nil, nil
	}
	return reply.SupportedMechanisms, nil
}
