package keystore

import (
	"cmp"
	"crypto"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"hash"
	"strings"
	"sync"

	"github.com/youmark/pkcs8"
)

const (
	oidPBES2            = "1.2.840.113549.1.5.13"
	oidSHA1AndTripleDES = "1.2.840.113549.1.12.1.3"

	// maxIterations keeps a key's own parameters from occupying a core for long.
	maxIterations = 5_000_000

	reencrypt = "convert it with openssl pkcs8 -topk8 -v2 aes-256-cbc"
)

var (
	oidPBKDF2 = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}

	errDamagedKey = errors.New("the encrypted private key is damaged")

	pbkdf2Hashes = map[string]func() hash.Hash{
		"":                    sha1.New,
		"1.2.840.113549.2.7":  sha1.New,
		"1.2.840.113549.2.9":  sha256.New,
		"1.2.840.113549.2.10": sha512.New384,
		"1.2.840.113549.2.11": sha512.New,
	}
)

func parsePKCS8(der []byte) (crypto.PrivateKey, error) {
	key, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		return nil, fmt.Errorf("%w; use an RSA, EC or Ed25519 key", err)
	}
	return key, nil
}

// encryptedKey is an EncryptedPrivateKeyInfo (RFC 5958).
type encryptedKey struct {
	Scheme pkix.AlgorithmIdentifier
	Data   []byte
}

func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	var key encryptedKey
	if _, err := asn1.Unmarshal(der, &key); err != nil {
		return nil, errDamagedKey
	}
	switch key.Scheme.Algorithm.String() {
	case oidSHA1AndTripleDES:
		return decryptSHA1TripleDES(key, password)
	case oidPBES2:
		var pbes2 struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
		if _, err := asn1.Unmarshal(key.Scheme.Parameters.FullBytes, &pbes2); err != nil {
			return nil, errDamagedKey
		}
		if !pbes2.Derivation.Algorithm.Equal(oidPBKDF2) { // the library would run scrypt at any cost that the key names
			return nil, unknownEncryption(pbes2.Derivation)
		}
		return decryptPBES2(der, pbes2.Cipher, password)
	default:
		return nil, unknownEncryption(key.Scheme)
	}
}

func decryptPBES2(der []byte, cipher pkix.AlgorithmIdentifier, password string) (key crypto.PrivateKey, err error) {
	registerPBKDF2()
	defer func() {
		if recover() != nil { // the library does not check the sizes of the IV and the data
			key, err = nil, errDamagedKey
		}
	}()
	// The library takes an empty password to mean no encryption. HMAC pads its key with zeros, so this one is equivalent.
	key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(cmp.Or(password, "\x00")))
	switch { // the library's errors differ only in their text
	case err == nil:
		return key, nil
	case strings.Contains(err.Error(), "incorrect password"):
		return nil, fmt.Errorf("%w, or it is no RSA, EC or Ed25519 key", errKeyPassword)
	case strings.Contains(err.Error(), "cipher"):
		return nil, unknownEncryption(cipher)
	default:
		return nil, err
	}
}

func unknownEncryption(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf("the key's encryption (%s) is not supported; %s", algorithm.Algorithm, reencrypt)
}

// registerPBKDF2 replaces the library's own, which has no limit on iterations, lacks
// SHA-384 and SHA-512, and misreads a key that states KeySize.
var registerPBKDF2 = sync.OnceFunc(func() {
	pkcs8.RegisterKDF(oidPBKDF2, func() pkcs8.KDFParameters { return new(derivation) })
})

// derivation is the parameters of PBKDF2. PBE-SHA1-3DES has the first two.
type derivation struct {
	Salt       []byte
	Iterations int
	KeySize    int                      `asn1:"optional"`
	Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
}

func (d derivation) check() error {
	if len(d.Salt) == 0 {
		return errDamagedKey
	}
	if d.Iterations > maxIterations {
		return fmt.Errorf("the key's encryption has over %d iterations; %s", maxIterations, reencrypt)
	}
	return nil
}

// DeriveKey implements [pkcs8.KDFParameters].
func (d derivation) DeriveKey(password []byte, size int) ([]byte, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	newHash, ok := pbkdf2Hashes[d.Hash.Algorithm.String()]
	if !ok {
		return nil, unknownEncryption(d.Hash)
	}
	return pbkdf2.Key(newHash, string(password), d.Salt, d.Iterations, size)
}
