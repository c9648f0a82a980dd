package kerberos

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/millrace-cdc/millrace/connect"
)

// The starts of the first two tokens (RFC 4121, section 4.1): the mechanism's object identifier, and the token's kind.
const (
	mechanismID  = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"
	requestStart = mechanismID + "\x01\x00"
	replyStart   = mechanismID + "\x02\x00"
)

// Exchange is the client's side of one login by SASL's GSSAPI mechanism (RFC 4752), in which the server proves itself too.
type Exchange struct {
	accepted      Protection
	sessionKey    types.EncryptionKey
	authenticator types.Authenticator
	// layer is nil until the server has proved itself.
	layer *Layer
}

// Start returns the first message of a login to a host. service is the server's principal, such as kafka/_HOST.
// The exchange settles on the strongest of the accepted protections that the server offers.
func (c Credentials) Start(ctx context.Context, service, host string, accepted Protection) (*Exchange, []byte, error) {
	t, err := c.serviceTicket(ctx, service, host)
	if err != nil {
		return nil, nil, err
	}
	return start(t, accepted)
}

func start(t *ticket, accepted Protection) (*Exchange, []byte, error) {
	authenticator, err := types.NewAuthenticator(t.owner.realm, t.owner.forLibrary())
	if err != nil {
		return nil, nil, err
	}
	// A key for this connection alone keeps its messages from being replayed on another.
	authenticator.SubKey = types.EncryptionKey{KeyType: t.key.KeyType, KeyValue: make([]byte, len(t.key.KeyValue))}
	_, _ = rand.Read(authenticator.SubKey.KeyValue) // It never fails.
	const noChannelBindings = "\x10\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: binary.LittleEndian.AppendUint32([]byte(noChannelBindings),
		gssapi.ContextFlagMutual|gssapi.ContextFlagSequence|gssapi.ContextFlagInteg|gssapi.ContextFlagConf)}
	request, err := messages.NewAPReq(t.sealed, t.key, authenticator)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	body, err := request.Marshal()
	if err != nil {
		return nil, nil, err
	}
	token, err := asn1.Marshal(asn1.RawValue{Class: asn1.ClassApplication, IsCompound: true, Bytes: slices.Concat([]byte(requestStart), body)})
	return &Exchange{accepted: accepted, sessionKey: t.key, authenticator: authenticator}, token, err
}

// Challenge answers a message of the server. The last answer, for which done is true, must be sent too.
func (e *Exchange) Challenge(message []byte) (done bool, answer []byte, err error) {
	if e.layer == nil {
		// The library panics on some malformed messages.
		if connect.Guard(func() error { return e.verifyServer(message) }) != nil {
			return false, nil, errors.New("the server has not proved that it is the principal of the ticket; check its keytab and its log")
		}
		return false, []byte{}, nil
	}
	answer, err = e.chooseProtection(message)
	return err == nil, answer, err
}

func (e *Exchange) verifyServer(message []byte) error {
	var (
		token asn1.RawValue
		reply messages.APRep
		part  messages.EncAPRepPart
	)
	if _, err := asn1.Unmarshal(message, &token); err != nil {
		return err
	}
	if err := reply.Unmarshal(bytes.TrimPrefix(token.Bytes, []byte(replyStart))); err != nil {
		return err
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, e.sessionKey, keyusage.AP_REP_ENCPART)
	if err != nil {
		return err
	}
	if err := part.Unmarshal(plain); err != nil {
		return err
	}
	if part.CTime.Unix() != e.authenticator.CTime.Unix() || part.Cusec != e.authenticator.Cusec {
		return errors.New("the reply is to another request")
	}
	layer := &Layer{key: e.authenticator.SubKey, sent: uint64(e.authenticator.SeqNumber), received: uint64(uint32(part.SequenceNumber))}
	if len(part.Subkey.KeyValue) > 0 {
		layer.key, layer.keyFlag = part.Subkey, flagServersKey
	}
	layer.cipher, err = crypto.GetEtype(layer.key.KeyType)
	if err == nil {
		e.layer = layer
	}
	return err
}

func (e *Exchange) chooseProtection(message []byte) ([]byte, error) {
	offer, err := e.layer.Unwrap(message)
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 {
		return nil, errors.New("the server's offer of protection is malformed")
	}
	for _, chosen := range []Protection{Privacy, Integrity, Authentication} {
		if Protection(offer[0])&e.accepted&chosen == 0 {
			continue
		}
		choice := []byte{byte(chosen), 0xff, 0xff, 0xff} // with the size of the largest message that the server may send
		if chosen == Authentication {
			clear(choice[1:])
		}
		answer, err := e.layer.Wrap(choice)
		e.layer.protection, e.layer.serverLimit = chosen, int(binary.BigEndian.Uint32(offer)&0xffffff)
		return answer, err
	}
	return nil, fmt.Errorf("the server offers only the protection %s, and the client accepts only %s; change the setting that ends in rpc.protection on one of them",
		Protection(offer[0]), e.accepted)
}

// Layer returns what protects the messages after a finished login, or nil if they are sent as they are.
func (e *Exchange) Layer() *Layer {
	if e.layer.protection == Authentication {
		return nil
	}
	return e.layer
}
