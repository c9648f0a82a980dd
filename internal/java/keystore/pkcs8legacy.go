package keystore

import (
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"unicode/utf16"
)

// decryptSHA1TripleDES reads a key from openssl pkcs8 -v1 PBE-SHA1-3DES. Kafka's users choose that scheme because
// many Java versions cannot read PBES2, and the PKCS#8 library does not have it.
func decryptSHA1TripleDES(key encryptedKey, password string) (crypto.PrivateKey, error) {
	const forKey, forIV = 1, 2
	var d derivation
	if _, err := asn1.Unmarshal(key.Scheme.Parameters.FullBytes, &d); err != nil || len(key.Data)%des.BlockSize != 0 {
		return nil, errDamagedKey
	}
	if err := d.check(); err != nil {
		return nil, err
	}
	block, err := des.NewTripleDESCipher(d.pkcs12Bytes(password, forKey, 24))
	if err != nil {
		return nil, err
	}
	cipher.NewCBCDecrypter(block, d.pkcs12Bytes(password, forIV, des.BlockSize)).CryptBlocks(key.Data, key.Data)
	// The key states its own length, so the padding can stay. With a wrong password this does not parse.
	var plain struct {
		Raw       asn1.RawContent
		Version   int
		Algorithm pkix.AlgorithmIdentifier
	}
	if _, err := asn1.Unmarshal(key.Data, &plain); err != nil {
		return nil, errKeyPassword
	}
	return parsePKCS8(plain.Raw)
}

// pkcs12Bytes follows RFC 7292, appendix B.2, with SHA-1.
func (d derivation) pkcs12Bytes(password string, purpose byte, size int) []byte {
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	var input, derived []byte
	for _, part := range [][]byte{{purpose}, d.Salt, wide} {
		for i := 0; i < len(part) || i%sha1.BlockSize != 0; i++ {
			input = append(input, part[i%len(part)])
		}
	}
	for len(derived) < size {
		digest := sha1.Sum(input)
		for range d.Iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		derived = append(derived, digest[:]...)
		// Each block but the first is a big-endian number, to which the digest plus one is added.
		for start := sha1.BlockSize; start < len(input); start += sha1.BlockSize {
			carry := 1
			for i := sha1.BlockSize - 1; i >= 0; i-- {
				carry += int(input[start+i]) + int(digest[i%len(digest)])
				input[start+i] = byte(carry)
				carry >>= 8
			}
		}
	}
	return derived[:size]
}
