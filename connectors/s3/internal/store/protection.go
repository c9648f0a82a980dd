package store

import (
	"encoding/base64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
)

// defineProtection declares Confluent's settings for access lists and encryption.
func defineProtection(d *connect.ConfigDef, p *objectstore.Protection) {
	var algorithm, customerKey string
	connect.Enum(d, &p.ACL, "s3.acl.canned", "Canned access list of each object.", p.ACL.Values()...)
	d.String(&algorithm, "s3.ssea.name", "Server-side encryption: AES256, aws:kms or aws:kms:dsse.")
	d.String(&p.KMSKey, "s3.sse.kms.key.id", "Key for aws:kms. The default is the account's own for S3.")
	d.Password(&customerKey, "s3.sse.customer.key", "Your own 256-bit key for AES256, in base64.")
	d.Rule(func() {
		for _, known := range []types.ServerSideEncryption{
			types.ServerSideEncryptionAes256, types.ServerSideEncryptionAwsKms, types.ServerSideEncryptionAwsKmsDsse,
		} {
			if strings.EqualFold(algorithm, string(known)) {
				p.Encryption = known
			}
		}
		// Java's sink runs with each of these mistakes, and writes without the encryption that was meant.
		if algorithm != "" && !strings.EqualFold(algorithm, "none") && p.Encryption == "" {
			d.Reject("s3.ssea.name", "expected AES256, aws:kms or aws:kms:dsse")
		}
		if p.KMSKey != "" && !p.UsesKMS() {
			d.Reject("s3.sse.kms.key.id", "would not be used; set s3.ssea.name=aws:kms")
		}
		if customerKey == "" {
			return
		}
		key, err := base64.StdEncoding.DecodeString(customerKey)
		switch {
		case p.Encryption != types.ServerSideEncryptionAes256:
			d.Reject("s3.sse.customer.key", "would not be used; set s3.ssea.name=AES256")
		case err != nil || len(key) != objectstore.CustomerKeyBytes:
			d.Reject("s3.sse.customer.key", "expected 32 bytes in base64")
		default:
			p.CustomerKey = key
		}
	})
}
