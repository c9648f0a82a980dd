package server

import (
	"encoding/binary"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
)

func errorPayload(code uint16, text string) []byte {
	return append(binary.LittleEndian.AppendUint16([]byte{mysql.ERR_HEADER}, code), text...)
}

// greetWith serves one connection, as a proxy does that has no server to pass it to.
func greetWith(t *testing.T, payload []byte) (addr string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write(append([]byte{byte(len(payload)), 0, 0, 0}, payload...))
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestErrorsAreTransientOrPermanent(t *testing.T) {
	const text = "the peer's own words"
	for code, transient := range map[uint16]bool{
		2003: true, 2013: true, 9001: true, 1047: true, 1135: true, 1040: true, 1053: true,
		1045: false, 1129: false, 1130: false, 1064: false, 1236: false, 9003: false,
	} {
		_, greeting := Dial(t.Context(), Options{Addr: greetWith(t, errorPayload(code, text)), ConnectTimeout: time.Minute})
		for form, err := range map[string]error{
			"greeting": greeting, "answer": parseError(errorPayload(code, "#HY000"+text)), "answer without a state": parseError(errorPayload(code, text)),
		} {
			if connect.IsRetriable(err) != transient || Code(err) != code || !strings.Contains(err.Error(), text) {
				t.Errorf("%d as %s: transient should be %t: %v", code, form, transient, err)
			}
		}
	}
}
