package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A wrapped message starts with a header (RFC 4121, section 4.2.6.2). gokrb5's own tokens cannot be encrypted.
const (
	headerSize = 16
	// The offsets of the header's fields.
	atFlags, atExtra, atRotation, atSequence = 2, 4, 6, 8

	flagFromServer, flagEncrypted, flagServersKey = 1, 2, 4

	// mostOverhead is two headers, a confounder and the longest checksum.
	mostOverhead = 2*headerSize + 16 + 24
)

var errTampered = errors.New("a message from the server fails Kerberos's check of its integrity")

// Layer signs or encrypts the messages of one connection. Its calls must not overlap.
type Layer struct {
	cipher  etype.EType
	key     types.EncryptionKey
	keyFlag byte
	// protection is zero during the login, whose messages are signed.
	protection  Protection
	serverLimit int
	// sent and received are the sequence numbers of the next messages.
	sent, received uint64
}

// MaxMessage is the most that one call of Wrap should be given.
func (l *Layer) MaxMessage() int { return max(l.serverLimit-mostOverhead, 1024) }

func header(flags byte, sequence uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{0x05, 0x04, flags, 0xff, 0, 0, 0, 0}, sequence)
}

// Wrap protects the next message to the server.
func (l *Layer) Wrap(message []byte) ([]byte, error) {
	head := header(l.keyFlag, l.sent)
	l.sent++
	if l.protection == Privacy {
		head[atFlags] |= flagEncrypted
		_, encrypted, err := l.cipher.EncryptMessage(l.key.KeyValue, slices.Concat(message, head), keyusage.GSSAPI_INITIATOR_SEAL)
		return append(head, encrypted...), err
	}
	checksum, err := l.cipher.GetChecksumHash(l.key.KeyValue, slices.Concat(message, head), keyusage.GSSAPI_INITIATOR_SEAL)
	binary.BigEndian.PutUint16(head[atExtra:], uint16(len(checksum)))
	return slices.Concat(head, message, checksum), err
}

// Unwrap checks the next message from the server, and returns its content.
func (l *Layer) Unwrap(token []byte) ([]byte, error) {
	checksumSize := l.cipher.GetHMACBitLength() / 8
	if len(token) < headerSize+checksumSize {
		return nil, errTampered
	}
	isEncrypted := token[atFlags]&flagEncrypted != 0
	extra := int(binary.BigEndian.Uint16(token[atExtra:]))
	body := token[headerSize:]
	rotation := int(binary.BigEndian.Uint16(token[atRotation:])) % len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	// The checks below cover the header that is expected, so they also fail for a message out of order.
	head := header(token[atFlags]|flagFromServer, l.received)
	l.received++

	if !isEncrypted {
		message, checksum := body[:len(body)-checksumSize], body[len(body)-checksumSize:]
		if l.protection == Privacy || !l.cipher.VerifyChecksum(l.key.KeyValue, slices.Concat(message, head), checksum, keyusage.GSSAPI_ACCEPTOR_SEAL) {
			return nil, errTampered
		}
		return message, nil
	}
	if len(body) < l.cipher.GetConfounderByteSize()+extra+headerSize+checksumSize {
		return nil, errTampered
	}
	copy(head[atExtra:atRotation], token[atExtra:])
	plain, err := l.cipher.DecryptMessage(l.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
	if err != nil || !bytes.HasSuffix(plain, head) {
		return nil, errTampered
	}
	return plain[:len(plain)-headerSize-extra], nil
}
