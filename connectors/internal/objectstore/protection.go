package objectstore

import (
	"crypto/md5"
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// CustomerKeyBytes is the size of a [Protection.CustomerKey].
const CustomerKeyBytes = 32

// Protection is the access list and the server-side encryption of each new object. The zero value leaves both to the bucket.
type Protection struct {
	ACL        types.ObjectCannedACL
	Encryption types.ServerSideEncryption
	// KMSKey is for encryption by KMS. The default is the account's own key for S3.
	KMSKey string
	// CustomerKey is the user's own key for AES256.
	CustomerKey []byte
	// MustConfirm is for a store that might ignore the encryption header: nothing is written until the store has confirmed that it encrypts.
	MustConfirm bool
}

// UsesKMS reports whether the encryption is by KMS.
func (p *Protection) UsesKMS() bool {
	return p.Encryption == types.ServerSideEncryptionAwsKms || p.Encryption == types.ServerSideEncryptionAwsKmsDsse
}

// protectionHeaders is a [Protection] as the SDK's requests take it.
type protectionHeaders struct {
	acl        types.ObjectCannedACL
	encryption types.ServerSideEncryption
	kmsKey     *string
	// These three go with every request that carries or describes an object's bytes.
	customerAlgorithm, customerKey, customerKeyDigest *string
}

func (p *Protection) headers() protectionHeaders {
	h := protectionHeaders{acl: p.ACL}
	if p.CustomerKey != nil {
		digest := md5.Sum(p.CustomerKey)
		h.customerAlgorithm = new(string(p.Encryption))
		h.customerKey = new(base64.StdEncoding.EncodeToString(p.CustomerKey))
		h.customerKeyDigest = new(base64.StdEncoding.EncodeToString(digest[:]))
		return h
	}
	h.encryption = p.Encryption
	if p.KMSKey != "" {
		h.kmsKey = new(p.KMSKey)
	}
	return h
}
