package rest

import (
	"crypto/hmac"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const (
	// workerHeader proves that a worker of the group sent the request.
	workerHeader = "X-Millrace-Worker"
	// closedHeader marks the refusal of an outsider, so that a worker whose key was out of date can try again.
	closedHeader = "X-Millrace-Closed"

	loginRemedy = "turn on a login, with " + extensionsKey + "=" + basicAuth + " and " + LoginConfigKey
	openWarning = "The REST API is open to the network with no login, so whoever reaches it can change and delete connectors. To close it, " +
		loginRemedy + ", or remove listeners."
)

var errOutsider = failure(http.StatusForbidden, "This worker serves only its own machine, as localhost and with no proxy in between. To reach it from elsewhere, "+
	"%s; or open it to everyone with no login, with listeners=http://0.0.0.0:8083.", loginRemedy)

// identify works out who the caller is. It needs the body, which a worker's signature covers.
func (a *api) identify(r *request) {
	if proof := r.Header.Get(workerHeader); proof != "" {
		key := a.worker.SessionKey()
		r.fromWorker = key != nil && hmac.Equal([]byte(proof), []byte(workerProof(key, r.Method, r.RequestURI, r.body)))
	}
	switch {
	case a.config.accounts.passwords != nil:
		r.role = a.config.accounts.roleOf(r.Request)
	case !a.config.localOnly || r.fromWorker || isLocal(r.Request) || r.URL.Query().Has("forward") && a.isUnsignedWorker(r):
		r.role = anonymous
	default:
		r.role = outsider
	}
}

// workerProof signs with a key derived from the session key, so that a proof is never valid as one of Connect's signatures.
func workerProof(sessionKey []byte, method, uri string, body []byte) string {
	key := sign([]byte(workerHeader), sessionKey)
	return base64.StdEncoding.EncodeToString(sign(key, append(fmt.Appendf(nil, "%s %s\n", method, uri), body...)))
}

// isLocal also looks at Host and the headers, since a loopback peer may be a proxy, or a browser
// whose page has pointed its own domain at this machine.
func isLocal(r *http.Request) bool {
	host := hostOf(r.Host)
	named, _ := netip.ParseAddr(host) // A name is no address of any kind.
	isLocalHost := host == "localhost" || strings.HasSuffix(host, ".localhost") || named.IsLoopback() || named.IsUnspecified()
	return peerOf(r).IsLoopback() && isLocalHost && !isProxied(r.Header)
}

// isUnsignedWorker knows a worker that cannot sign, such as Java's, by its address, and by its calling this one as it is advertised.
func (a *api) isUnsignedWorker(r *request) bool {
	return hostOf(r.Host) == hostOf(a.identity.ID) && !isProxied(r.Header) && a.unsigned.has(r.Context(), peerOf(r.Request))
}

func hostOf(hostAndPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostAndPort}).Hostname()), ".")
}

func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http has written it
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

// isExposed reports whether a listener takes changes from other machines with no login.
func (c *Config) isExposed(bound *net.TCPAddr) bool {
	return c.accounts.passwords == nil && !c.localOnly && !bound.IP.IsLoopback()
}
