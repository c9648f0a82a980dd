package kerberos

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
	"pgregory.net/rapid"
)

func newLayer(protection Protection) *Layer {
	key := types.EncryptionKey{KeyType: etypeID.AES128_CTS_HMAC_SHA1_96, KeyValue: []byte("0123456789abcdef")}
	return &Layer{cipher: crypto.Aes128CtsHmacSha96{}, key: key, protection: protection, sent: 5, received: 7}
}

// fromServer wraps the message that l expects next, and rotates it as Windows does. The errors need a bad key.
func fromServer(l *Layer, message []byte, encrypt bool, rotation uint16) []byte {
	signed := gssapi.WrapToken{Flags: flagFromServer, EC: 12, SndSeqNum: l.received, Payload: append([]byte{}, message...)}
	_ = signed.SetCheckSum(l.key, keyusage.GSSAPI_ACCEPTOR_SEAL)
	token, _ := signed.Marshal()
	if encrypt {
		head := header(flagFromServer|flagEncrypted, l.received)
		_, encrypted, _ := l.cipher.EncryptMessage(l.key.KeyValue, slices.Concat(message, head), keyusage.GSSAPI_ACCEPTOR_SEAL)
		token = slices.Concat(head, encrypted)
	}
	binary.BigEndian.PutUint16(token[atRotation:], rotation)
	body := token[headerSize:]
	cut := len(body) - int(rotation)%len(body)
	return slices.Concat(token[:headerSize], body[cut:], body[:cut])
}

func TestAMessageArrivesOnceAndUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		protection := rapid.SampledFrom([]Protection{Integrity, Privacy}).Draw(t, "protection")
		l, message := newLayer(protection), rapid.SliceOf(rapid.Byte()).Draw(t, "message")
		token := fromServer(l, message, protection == Privacy, rapid.Uint16().Draw(t, "rotation"))
		if got, err := l.Unwrap(token); err != nil || !bytes.Equal(got, message) {
			t.Fatalf("got %q, %v", got, err)
		}
		changed := slices.Clone(token)
		changed[rapid.IntRange(headerSize, len(token)-1).Draw(t, "byte")] ^= 1
		for name, c := range map[string]struct {
			*Layer
			token []byte
		}{
			"repeated": {l, token}, "changed": {newLayer(protection), changed},
			"cut":         {newLayer(protection), token[:rapid.IntRange(0, len(token)-1).Draw(t, "length")]},
			"unencrypted": {newLayer(Privacy), fromServer(newLayer(Privacy), message, false, 0)},
		} {
			if _, err := c.Unwrap(c.token); err == nil {
				t.Fatalf("a message that is %s passes", name)
			}
		}
	})
}

func TestTheStrongestSharedProtectionIsChosen(t *testing.T) {
	const all = Authentication | Integrity | Privacy
	for _, c := range []struct {
		offered, accepted Protection
		want              string
	}{
		{all, all, "[4 255 255 255]"}, {Authentication | Integrity, all, "[2 255 255 255]"}, {all, Authentication, "[1 0 0 0]"},
		{Privacy, Authentication, "offers only the protection privacy"},
	} {
		e := &Exchange{accepted: c.accepted, layer: newLayer(0)}
		_, answer, err := e.Challenge(fromServer(e.layer, []byte{byte(c.offered), 1, 0, 0}, false, 0))
		var choice gssapi.WrapToken
		if err == nil {
			check(t, choice.Unmarshal(answer, false))
			_, err = choice.Verify(e.layer.key, keyusage.GSSAPI_INITIATOR_SEAL)
		}
		expect(t, choice.Payload, err, c.want)
	}
	_, _, err := new(Exchange).Challenge([]byte("anything"))
	expect(t, nil, err, "has not proved")
}
