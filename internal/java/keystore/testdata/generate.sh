#!/bin/sh
# Has OpenSSL write one test key in each form, with a certificate for it. The key protects nothing.
set -e
cd "$(dirname "$0")"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout plain.key -subj /CN=test -days 36500 -out certificate.pem
openssl ec -in plain.key -out sec1.key
openssl ec -in plain.key -aes128 -passout pass:s3cret -out refused-legacy.key
encrypt() {
	name=$1
	shift
	openssl pkcs8 -topk8 -in plain.key -out "$name.key" -passout pass:s3cret "$@"
}
encrypt aes128-sha1 -v2 aes-128-cbc -v2prf hmacWithSHA1
encrypt aes192-sha384 -v2 aes-192-cbc -v2prf hmacWithSHA384
encrypt aes256-sha256 -v2 aes-256-cbc -v2prf hmacWithSHA256
encrypt aes256-sha512 -v2 aes-256-cbc -v2prf hmacWithSHA512
encrypt 3des-sha256 -v2 des3 -v2prf hmacWithSHA256
encrypt pbe-sha1-3des -v1 PBE-SHA1-3DES
encrypt empty-password -v2 aes-256-cbc -passout pass:
encrypt refused-scrypt -scrypt
encrypt refused-camellia -v2 camellia-128-cbc
encrypt refused-sha224 -v2 aes-256-cbc -v2prf hmacWithSHA224
encrypt refused-2des -v1 PBE-SHA1-2DES
