package javafmt

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestDecimalTextKeepsTheNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unscaled := rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "unscaled")
		scale := rapid.IntRange(-10, 40).Draw(t, "scale")
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		want, _ := new(big.Rat).SetString(n.String() + "e" + strconv.Itoa(-scale))
		for _, text := range [][]byte{AppendDecimal(nil, unscaled, scale), AppendPlainDecimal(nil, unscaled, scale)} {
			if got, ok := new(big.Rat).SetString(string(text)); !ok || got.Cmp(want) != 0 {
				t.Fatalf("got %s, want %v", text, want)
			}
		}
	})
}

func TestADoubleIsReadBackFromItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := math.Float64frombits(rapid.Uint64().Draw(t, "bits"))
		text := string(AppendDouble(nil, want))
		got, ok := ParseFloating(text, 64)
		if !ok || got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Fatalf("%v became %s and %v", want, text, got)
		}
	})
}

func TestStringHashCountsUTF16Units(t *testing.T) {
	for text, want := range map[string]uint32{"": 0, "Aa": 31*'A' + 'a', "😀": 31*0xD83D + 0xDE00} {
		if got := StringHash(text); got != want {
			t.Errorf("%q gave %d, want %d", text, got, want)
		}
	}
}
