package rest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
)

const (
	signatureHeader = "X-Connect-Authorization"
	algorithmHeader = "X-Connect-Request-Signature-Algorithm"
)

func sign(key, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)
	return mac.Sum(nil)
}

// signed guards the routes that only workers call. A group that has no key falls back on the login, or on the workers' addresses.
func (a *api) signed(next handler) handler {
	return func(r *request) (reply, error) {
		key, required, err := a.worker.SigningKey(r.Context())
		if err != nil {
			return reply{}, err
		}
		if !required && r.role == outsider && a.isUnsignedWorker(r) {
			r.role = anonymous
		}
		if !required || r.role == outsider && r.Header.Get(signatureHeader) == "" {
			return authorized(next)(r)
		}
		signature, err := base64.StdEncoding.DecodeString(r.Header.Get(signatureHeader))
		switch {
		case err != nil || len(signature) == 0:
			return reply{}, failure(http.StatusBadRequest, "Internal request missing required signature")
		case r.Header.Get(algorithmHeader) != cluster.SigningAlgorithm:
			return reply{}, failure(http.StatusBadRequest, "Internal requests must be signed with %s", cluster.SigningAlgorithm)
		case key == nil:
			return reply{}, failure(http.StatusServiceUnavailable, "This worker has no session key yet; try again shortly")
		case !hmac.Equal(signature, sign(key.Key, r.body)):
			return reply{}, failure(http.StatusForbidden, "Internal request contained invalid signature.")
		}
		r.fromWorker = true
		return next(r)
	}
}

func (a *api) putTasks(r *request) (reply, error) {
	var tasks []connect.Props
	if err := r.decode(&tasks, "an array of task configs"); err != nil {
		return reply{}, err
	}
	return reply{status: http.StatusNoContent}, a.worker.PutTasks(r.Context(), r.connector(), tasks)
}

func (a *api) fence(r *request) (reply, error) {
	return reply{status: http.StatusNoContent}, a.worker.Fence(r.Context(), r.connector())
}
