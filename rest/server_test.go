package rest

import (
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
)

func TestAStartingWorkerSaysSo(t *testing.T) {
	a := listen(t, nil)
	a.call("GET /health", "").is(503, `{"status":"starting","message":"Worker is still starting up."}`)
	a.call("GET /connectors", "").has(503, "still starting")
	a.server.Attach(a.cluster(), a.spec)
	a.call("GET /connectors", "").is(200, `["orders"]`)
}

func TestAdminListenersTakeOverTheAdminRoutes(t *testing.T) {
	a := newAPI(t, connect.Props{"admin.listeners": "http://127.0.0.1:0"})
	admin := a.server.servers[1].Handler
	a.call("GET /admin/loggers", "").has(404)
	a.callHandler(admin, "GET /admin/loggers", "").has(200)
	a.callHandler(admin, "GET /connectors", "").has(404)
	newAPI(t, connect.Props{"admin.listeners": ""}).call("GET /admin/loggers", "").has(404)
}

func TestTheAdvertisedAddressIsTheListenersUnlessItIsSet(t *testing.T) {
	identity := func(props connect.Props, bound net.IP) string {
		var config Config
		must(t, connect.Parse(&config, props))
		return config.identity(config.listeners[0], &net.TCPAddr{IP: bound, Port: 8083}).URL
	}
	for want, props := range map[string]connect.Props{
		"http://[::1]:8083/":   {"listeners": "http://[::1]:0"},
		"http://connect:9000/": {"rest.advertised.host.name": "connect", "rest.advertised.port": "9000"},
	} {
		if got := identity(props, net.IPv6loopback); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	got := identity(nil, net.IPv6unspecified)
	host, _, _ := net.SplitHostPort(strings.Trim(strings.TrimPrefix(got, "http:"), "/"))
	if address := net.ParseIP(host); address == nil || address.IsUnspecified() {
		t.Errorf("a listener on every interface is advertised as %s", got)
	}
}

func TestWrongListenersAreNamed(t *testing.T) {
	for want, props := range map[string]connect.Props{
		"listeners: ":                             {"listeners": "ftp://host:21"},
		"admin.listeners: ":                       {"admin.listeners": "http://host"},
		"rest.advertised.listener: ":              {"rest.advertised.listener": "https"},
		"listeners.https.ssl.keystore.location: ": {"listeners": "https://:8443", "listeners.https.ssl.keystore.location": t.TempDir() + "/absent"},
	} {
		if err := connect.Parse(&Config{}, props); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", props, err)
		}
	}

	var second Config
	must(t, connect.Parse(&second, connect.Props{"listeners": listen(t, nil).server.Identity().URL}))
	if _, err := Listen(t.Context(), &second, logging.New(slog.DiscardHandler, "OFF")); err == nil || !strings.Contains(err.Error(), "change listeners") {
		t.Errorf("a port that is taken gives %v", err)
	}
}
