package keystore

import (
	"crypto"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"unicode/utf16"
)

const (
	oidPBES2            = "1.2.840.113549.1.5.13"
	oidPBKDF2           = "1.2.840.113549.1.5.12"
	oidSHA1AndTripleDES = "1.2.840.113549.1.12.1.3"

	// maxIterations keeps a key's own parameters from occupying a core for long.
	maxIterations = 5_000_000

	reencrypt = "convert it with openssl pkcs8 -topk8 -v2 aes-256-cbc"
)

var (
	errDamagedKey = errors.New("the encrypted private key is damaged")

	pbkdf2Hashes = map[string]func() hash.Hash{
		"":                    sha1.New,
		"1.2.840.113549.2.7":  sha1.New,
		"1.2.840.113549.2.9":  sha256.New,
		"1.2.840.113549.2.10": sha512.New384,
		"1.2.840.113549.2.11": sha512.New,
	}
	pbes2Ciphers = map[string]struct {
		keySize int
		create  func(key []byte) (cipher.Block, error)
	}{
		"2.16.840.1.101.3.4.1.2":  {16, aes.NewCipher},
		"2.16.840.1.101.3.4.1.22": {24, aes.NewCipher},
		"2.16.840.1.101.3.4.1.42": {32, aes.NewCipher},
		"1.2.840.113549.3.7":      {24, des.NewTripleDESCipher},
	}
)

func parsePKCS8(der []byte) (crypto.PrivateKey, error) {
	key, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		return nil, fmt.Errorf("%w; use an RSA, EC or Ed25519 key", err)
	}
	return key, nil
}

// decryptPKCS8 reads an EncryptedPrivateKeyInfo (RFC 5958).
func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	var info struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil {
		return nil, errDamagedKey
	}
	derive := pbes2Cipher
	if scheme := info.Scheme.Algorithm.String(); scheme == oidSHA1AndTripleDES {
		derive = pkcs12Cipher
	} else if scheme != oidPBES2 {
		return nil, unknownEncryption(info.Scheme)
	}
	block, iv, err := derive(info.Scheme.Parameters.FullBytes, password)
	if err != nil {
		return nil, err
	}
	if len(iv) != block.BlockSize() || len(info.Data)%len(iv) != 0 {
		return nil, errDamagedKey
	}
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(info.Data, info.Data)
	// The key states its own length, so the padding can stay. Noise does not parse.
	var plain struct {
		Raw       asn1.RawContent
		Version   int
		Algorithm pkix.AlgorithmIdentifier
	}
	if _, err := asn1.Unmarshal(info.Data, &plain); err != nil {
		return nil, errKeyPassword
	}
	return parsePKCS8(plain.Raw)
}

func unknownEncryption(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf("the key's encryption (%s) is not supported; %s", algorithm.Algorithm, reencrypt)
}

// derivation is the parameters of PBKDF2, of which PKCS12's scheme has the first two.
type derivation struct {
	Salt       []byte
	Iterations int
	KeySize    int                      `asn1:"optional"`
	Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
}

func parseDerivation(der []byte) (d derivation, err error) {
	if _, err := asn1.Unmarshal(der, &d); err != nil || len(d.Salt) == 0 {
		return d, errDamagedKey
	}
	if d.Iterations > maxIterations {
		return d, fmt.Errorf("the key's encryption has over %d iterations; %s", maxIterations, reencrypt)
	}
	return d, nil
}

// pbes2Cipher follows RFC 8018.
func pbes2Cipher(parameters []byte, password string) (block cipher.Block, iv []byte, err error) {
	var scheme struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
	if _, err := asn1.Unmarshal(parameters, &scheme); err != nil {
		return nil, nil, errDamagedKey
	}
	if scheme.Derivation.Algorithm.String() != oidPBKDF2 {
		return nil, nil, unknownEncryption(scheme.Derivation)
	}
	d, err := parseDerivation(scheme.Derivation.Parameters.FullBytes)
	if err != nil {
		return nil, nil, err
	}
	newHash, ok := pbkdf2Hashes[d.Hash.Algorithm.String()]
	if !ok {
		return nil, nil, unknownEncryption(d.Hash)
	}
	kind, ok := pbes2Ciphers[scheme.Cipher.Algorithm.String()]
	if !ok {
		return nil, nil, unknownEncryption(scheme.Cipher)
	}
	key, err := pbkdf2.Key(newHash, password, d.Salt, d.Iterations, kind.keySize)
	if err != nil {
		return nil, nil, err
	}
	block, err = kind.create(key)
	return block, scheme.Cipher.Parameters.Bytes, err
}

// pkcs12Cipher is the scheme that Kafka's users pick (-v1 PBE-SHA1-3DES), since
// many Java versions cannot read PBES2.
func pkcs12Cipher(parameters []byte, password string) (block cipher.Block, iv []byte, err error) {
	const forKey, forIV = 1, 2
	d, err := parseDerivation(parameters)
	if err != nil {
		return nil, nil, err
	}
	block, err = des.NewTripleDESCipher(d.pkcs12Bytes(password, forKey, 24))
	return block, d.pkcs12Bytes(password, forIV, des.BlockSize), err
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
				input[start+i], carry = byte(carry), carry>>8
			}
		}
	}
	return derived[:size]
}
