package store

import (
	"crypto/md5"
	"encoding/base64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
)

const customerKeyBytes = 32

// protection is the encryption and the access list of each object, as the SDK's
// requests take them.
type protection struct {
	acl        types.ObjectCannedACL
	encryption types.ServerSideEncryption
	kmsKey     *string
	// These three go with every request that carries or describes an object's bytes.
	customerAlgorithm, customerKey, customerKeyDigest *string
	// mustConfirm is for a store that might ignore the encryption header.
	mustConfirm bool
}

func (p *protection) define(d *connect.ConfigDef) {
	var algorithm, kmsKey, customerKey string
	connect.Enum(d, &p.acl, "s3.acl.canned", "Canned access list of each object.", p.acl.Values()...)
	d.String(&algorithm, "s3.ssea.name", "Server-side encryption: AES256, aws:kms or aws:kms:dsse.")
	d.String(&kmsKey, "s3.sse.kms.key.id", "Key for aws:kms. The default is the account's own for S3.")
	d.Password(&customerKey, "s3.sse.customer.key", "Your own 256-bit key for AES256, in base64.")
	d.Rule(func() {
		for _, known := range []types.ServerSideEncryption{
			types.ServerSideEncryptionAes256, types.ServerSideEncryptionAwsKms, types.ServerSideEncryptionAwsKmsDsse,
		} {
			if strings.EqualFold(algorithm, string(known)) {
				p.encryption = known
			}
		}
		// Java's sink runs with each of these mistakes, and writes without the encryption that was meant.
		if algorithm != "" && !strings.EqualFold(algorithm, "none") && p.encryption == "" {
			d.Reject("s3.ssea.name", "expected AES256, aws:kms or aws:kms:dsse")
		}
		if kmsKey != "" && p.usesKMS() {
			p.kmsKey = &kmsKey
		} else if kmsKey != "" {
			d.Reject("s3.sse.kms.key.id", "would not be used; set s3.ssea.name=aws:kms")
		}
		if customerKey != "" && p.encryption == types.ServerSideEncryptionAes256 {
			p.useCustomerKey(d, customerKey)
		} else if customerKey != "" {
			d.Reject("s3.sse.customer.key", "would not be used; set s3.ssea.name=AES256")
		}
	})
}

func (p *protection) usesKMS() bool {
	return p.encryption == types.ServerSideEncryptionAwsKms || p.encryption == types.ServerSideEncryptionAwsKmsDsse
}

func (p *protection) useCustomerKey(d *connect.ConfigDef, text string) {
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != customerKeyBytes {
		d.Reject("s3.sse.customer.key", "expected 32 bytes in base64")
		return
	}
	digest := md5.Sum(key)
	p.customerAlgorithm, p.encryption = new(string(p.encryption)), ""
	p.customerKey, p.customerKeyDigest = &text, new(base64.StdEncoding.EncodeToString(digest[:]))
}
