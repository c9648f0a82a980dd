// Package biginteger reads and writes the bytes of Java's BigInteger, which are
// big-endian two's complement. Connect stores a decimal's digits in this form.
package biginteger

import "math/big"

// FromBytes returns the number in encoded, which must not be empty.
func FromBytes(encoded []byte) *big.Int {
	n := new(big.Int).SetBytes(encoded)
	if encoded[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(encoded))))
	}
	return n
}

// Bytes returns the shortest encoding of n, as BigInteger.toByteArray does.
func Bytes(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	encoded := Bytes(new(big.Int).Not(n))
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
	return encoded
}
