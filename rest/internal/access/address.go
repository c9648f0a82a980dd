package access

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// isLocal reports whether the caller is on this machine. A loopback address is not enough: it may be a proxy's, or that of
// a browser whose page has pointed its own domain at this machine (DNS rebinding). So Host and the headers count too.
func isLocal(r *http.Request) bool {
	host := hostOf(r.Host)
	named, _ := netip.ParseAddr(host) // A host name gives the zero address, which is neither loopback nor unspecified.
	isLocalHost := host == "localhost" || strings.HasSuffix(host, ".localhost") || named.IsLoopback() || named.IsUnspecified()
	return RemoteAddress(r).IsLoopback() && isLocalHost && !isProxied(r.Header)
}

func hostOf(hostAndPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostAndPort}).Hostname()), ".")
}

// RemoteAddress returns the address that a request has come from, which may be a proxy's.
func RemoteAddress(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http has written it, so it is valid.
	return peer.Addr().Unmap().WithZone("")
}

func isProxied(header http.Header) bool {
	for name := range header {
		name = strings.ToLower(name)
		if name == "via" || strings.Contains(name, "forwarded") || strings.HasSuffix(name, "-ip") || strings.HasPrefix(name, "x-envoy-") {
			return true
		}
	}
	return false
}
