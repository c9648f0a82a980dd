package keystore

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const password = "s3cret"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(text)
}

// openKey succeeds only if the key is that of the certificate.
func openKey(t *testing.T, key, password string) error {
	_, err := pemStore{key + readFixture(t, "certificate.pem"), password}.identities()
	return err
}

func expectError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
		t.Errorf("%s: got %v, want %q without the password", what, err, want)
	}
}

func TestKeysThatOpenSSLWrote(t *testing.T) {
	for _, name := range []string{"aes128-sha1", "aes192-sha384", "aes256-sha256", "aes256-sha512", "3des-sha256", "pbe-sha1-3des"} {
		key := readFixture(t, name+".key")
		if err := openKey(t, key, password); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for _, wrong := range []string{"", "other"} {
			if err := openKey(t, key, wrong); !errors.Is(err, errKeyPassword) {
				t.Errorf("%s with the password %q: %v", name, wrong, err)
			}
		}
	}
	for _, name := range []string{"plain", "sec1", "empty-password"} {
		if err := openKey(t, readFixture(t, name+".key"), ""); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"legacy", "scrypt", "camellia", "sha224", "2des"} {
		expectError(t, name, openKey(t, readFixture(t, "refused-"+name+".key"), password), reencrypt)
	}
}

// editDerivation returns a key with other parameters for its key derivation.
func editDerivation(t *testing.T, name string, edit func(*derivation)) string {
	decode := func(der []byte, into any) {
		_, err := asn1.Unmarshal(der, into)
		check(t, err)
	}
	encode := func(value any) []byte {
		der, err := asn1.Marshal(value)
		check(t, err)
		return der
	}
	editIn := func(algorithm *pkix.AlgorithmIdentifier) {
		var d derivation
		decode(algorithm.Parameters.FullBytes, &d)
		edit(&d)
		algorithm.Parameters.FullBytes = encode(d)
	}
	var info encryptedKey
	block, _ := pem.Decode([]byte(readFixture(t, name+".key")))
	decode(block.Bytes, &info)
	if strings.HasPrefix(name, "pbe-") {
		editIn(&info.Scheme)
	} else {
		var pbes2 struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
		decode(info.Scheme.Parameters.FullBytes, &pbes2)
		editIn(&pbes2.Derivation)
		info.Scheme.Parameters.FullBytes = encode(pbes2)
	}
	block.Bytes = encode(info)
	return string(pem.EncodeToMemory(block))
}

// Java writes this optional parameter, and OpenSSL does not.
func TestAKeyMayStateItsCiphersKeySize(t *testing.T) {
	check(t, openKey(t, editDerivation(t, "aes256-sha256", func(d *derivation) { d.KeySize = 32 }), password))
}

func TestIterationsAreLimited(t *testing.T) {
	for _, name := range []string{"aes256-sha256", "pbe-sha1-3des"} {
		key := editDerivation(t, name, func(d *derivation) { d.Iterations = maxIterations + 1 })
		expectError(t, name, openKey(t, key, password), "over 5000000 iterations")
	}
}

func TestADamagedKeyGivesAnError(t *testing.T) {
	for _, name := range []string{"aes256-sha256", "3des-sha256", "pbe-sha1-3des"} {
		block, _ := pem.Decode([]byte(readFixture(t, name+".key")))
		var info encryptedKey
		_, err := asn1.Unmarshal(block.Bytes, &info)
		check(t, err)
		rapid.Check(t, func(t *rapid.T) {
			shortened := info
			shortened.Data = info.Data[:rapid.IntRange(0, len(info.Data)-17).Draw(t, "length")]
			der, err := asn1.Marshal(shortened)
			if err != nil {
				t.Fatal(err)
			}
			if key, err := decryptPKCS8(der, password); err == nil {
				t.Fatalf("%s gave a %T", name, key)
			}
		})
	}
}
