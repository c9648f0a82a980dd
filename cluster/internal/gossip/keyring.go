package gossip

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"

	"github.com/hashicorp/memberlist"
)

// keyring holds the key in use and one other: the next for a moment, and then the last.
type keyring struct {
	ring   *memberlist.Keyring
	shared bool
}

// newKeyring starts with a key that nobody else has, since memberlist does not encrypt without one.
func newKeyring() (*keyring, error) {
	ring, err := memberlist.NewKeyring(nil, deriveKey([]byte(rand.Text())))
	return &keyring{ring: ring}, err
}

// deriveKey keeps the gossip key apart from the one that signs requests.
func deriveKey(secret []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("millrace gossip"))
	return mac.Sum(nil)
}

// follow takes a step towards the secret's key, and reports whether the key in use is one that the group shares. A new
// key is accepted one step before it is sent with, by when the other workers have read it too.
//
// The ring's methods fail only for a key of the wrong size, or one that is missing or in use.
func (k *keyring) follow(secret []byte) bool {
	if secret == nil {
		return k.shared
	}
	switch key, held := deriveKey(secret), k.ring.GetKeys(); {
	case bytes.Equal(key, held[0]):
	case bytes.Equal(key, held[len(held)-1]):
		_ = k.ring.UseKey(key)
		k.shared = true
	default:
		if len(held) > 1 {
			_ = k.ring.RemoveKey(held[1])
		}
		_ = k.ring.AddKey(key)
	}
	return k.shared
}
