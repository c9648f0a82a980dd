package column

import "github.com/millrace-cdc/millrace/connect"

// BytesAs says how a binary column is written when its field is a string.
func (o *Options) BytesAs() connect.BytesEncoding {
	switch o.binaries {
	case binaryHex:
		return connect.BytesAsHex
	case binaryBase64URL:
		return connect.BytesAsBase64URL
	}
	return connect.BytesAsBase64
}
