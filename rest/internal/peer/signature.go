package peer

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

// A request between workers can be signed in two ways, both with the group's session key.
const (
	// SignatureHeader and AlgorithmHeader are Connect's. They sign the body of a request to one of the leader's internal routes.
	SignatureHeader = "X-Connect-Authorization"
	AlgorithmHeader = "X-Connect-Request-Signature-Algorithm"
	// ProofHeader is Millrace's. It proves that a worker has sent a request on behalf of a caller whom it has let in.
	ProofHeader = "X-Millrace-Worker"
	// LocalOnlyHeader marks the refusal of a worker that serves only its own machine and its group.
	// It tells a worker whose session key was out of date to try again.
	LocalOnlyHeader = "X-Millrace-Closed"
)

// Sign returns Connect's signature of a body.
func Sign(key, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)
	return mac.Sum(nil)
}

// Proof returns the value of [ProofHeader]. Its key is derived from the session key, so that a proof is never valid as one of Connect's signatures.
func Proof(sessionKey []byte, method, uri string, body []byte) string {
	key := Sign([]byte(ProofHeader), sessionKey)
	request := append(fmt.Appendf(nil, "%s %s\n", method, uri), body...)
	return base64.StdEncoding.EncodeToString(Sign(key, request))
}
