package auth

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	errSpeaksTLS = errors.New("the reply is a TLS alert")
	errNotKafka  = errors.New("the reply is not Kafka's")
)

// LogIn logs in on a new connection that sarama is to use, since sarama's own logins cannot be given a mechanism.
// It returns the time after which the connection must get no more requests, or zero if there is none.
func (s *Security) LogIn(ctx context.Context, conn io.ReadWriter, address, clientID string) (end time.Time, _ error) {
	if s.login == nil {
		return end, nil
	}
	version, err := shakeHands(conn, s.login.Name(), clientID)
	if err != nil {
		return end, err
	}
	session, message, err := s.login.Authenticate(ctx, address)
	if err != nil {
		return end, err
	}
	for done := false; !done || len(message) > 0; {
		reply, sent := kmsg.SASLAuthenticateResponse{Version: version}, time.Now()
		if err := roundTrip(conn, &kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: message}, &reply, clientID); err != nil {
			return end, err
		}
		if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
			if reply.ErrorMessage != nil {
				err = fmt.Errorf("%s: %w", *reply.ErrorMessage, err)
			}
			return end, err
		}
		if reply.SessionLifetimeMillis > 0 {
			const year = 365 * 24 * 3600 * 1000
			end = sent.Add(time.Duration(min(reply.SessionLifetimeMillis, year)) * time.Millisecond * 4 / 5)
		}
		if done {
			break
		}
		done, message, err = session.Challenge(reply.SASLAuthBytes)
		if err != nil {
			return end, err
		}
	}
	return end, nil
}

// shakeHands announces the mechanism, and returns the version of the requests that carry its messages.
func shakeHands(conn io.ReadWriter, mechanism, clientID string) (version int16, _ error) {
	var versions kmsg.ApiVersionsResponse
	if err := roundTrip(conn, &kmsg.ApiVersionsRequest{}, &versions, clientID); err != nil {
		return 0, err
	}
	for _, key := range versions.ApiKeys {
		if key.ApiKey == kmsg.SASLAuthenticate.Int16() {
			version = min(key.MaxVersion, 1) // Version 1 tells how long the session lasts.
		}
	}
	reply := kmsg.SASLHandshakeResponse{Version: 1}
	if err := roundTrip(conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism}, &reply, clientID); err != nil {
		return 0, err
	}
	return version, kerr.ErrorForCode(reply.ErrorCode)
}

// roundTrip sends a request of a version that has no tagged fields, and reads its reply.
func roundTrip(conn io.ReadWriter, request kmsg.Request, reply kmsg.Response, clientID string) error {
	const (
		tlsAlert = "\x15\x03"
		maxReply = 1 << 20
	)
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, 0)); err != nil {
		return err
	}
	size := make([]byte, 4)
	if _, err := io.ReadFull(conn, size); err != nil {
		return err
	}
	if strings.HasPrefix(string(size), tlsAlert) {
		return errSpeaksTLS
	}
	if binary.BigEndian.Uint32(size) > maxReply {
		return errNotKafka
	}
	frame := make([]byte, binary.BigEndian.Uint32(size))
	if _, err := io.ReadFull(conn, frame); err != nil {
		return err
	}
	body, isOurs := strings.CutPrefix(string(frame), "\x00\x00\x00\x00") // the correlation id
	if !isOurs || reply.ReadFrom([]byte(body)) != nil {
		return errNotKafka
	}
	return nil
}
