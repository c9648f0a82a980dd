package access

import (
	"net/http"
	"testing"
)

func TestWhoIsLocal(t *testing.T) {
	for _, c := range []struct {
		peer, host, header string
		want               bool
	}{
		{"127.0.0.1:1", "localhost:8083", "Accept", true},
		{"[::1]:1", "[::1]:8083", "Accept", true},
		{"[::ffff:127.0.0.1]:1", "LOCALHOST.", "Accept", true},
		{"127.0.0.1:1", "0.0.0.0:8083", "Accept", true},
		{"127.0.0.1:1", "connect.localhost", "Accept", true},
		{"10.0.0.1:1", "localhost", "Accept", false},
		{"127.0.0.1:1", "localhost.example.com", "Accept", false},
		{"127.0.0.1:1", "127.0.0.1.example.com", "Accept", false},
		{"127.0.0.1:1", "", "Accept", false},
		{"127.0.0.6:1", "localhost", "X-Forwarded-Proto", false},
		{"127.0.0.1:1", "localhost", "Cf-Connecting-Ip", false},
	} {
		if got := isLocal(&http.Request{RemoteAddr: c.peer, Host: c.host, Header: http.Header{c.header: {""}}}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
