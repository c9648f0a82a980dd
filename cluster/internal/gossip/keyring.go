package gossip

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"

	"github.com/hashicorp/memberlist"
)

// keyring holds the key in use and one other. That is the next key during a change, and the previous one afterwards.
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

// follow changes to the secret's key in two calls, and reports whether the key in use is one that the group shares.
// The first call accepts the new key. The second sends with it, by which time the other workers accept it too.
//
// The ring's methods fail only for a key of the wrong size, or one that is missing or in use.
func (k *keyring) follow(secret []byte) bool {
	if secret == nil {
		return k.shared
	}
	key := deriveKey(secret)
	held := k.ring.GetKeys() // The key in use comes first.
	switch {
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
