package connect

import "unsafe"

const (
	minSlabElements = 256
	maxKeptElements = 1 << 16
	byteSlabSize    = 32 << 10
)

// Arena allocates the values of one batch from a few large blocks, so that a row
// costs no allocation per column. The zero Arena is ready to use, by one goroutine at a time.
type Arena struct {
	values  slab[Value]
	structs slab[Struct]
	bytes   []byte
	// size is about the bytes that have been handed out since Reset.
	size int
}

// Struct returns a struct of the given schema with every field null.
func (a *Arena) Struct(schema *Schema) *Struct {
	s := &a.structs.take(1)[0]
	s.Schema, s.Values = schema, a.Values(len(schema.Fields))
	return s
}

// Values returns n nulls, to be filled in for [Array] or [Map].
func (a *Arena) Values(n int) []Value {
	a.size += n * int(unsafe.Sizeof(Value{}))
	return a.values.take(n)
}

// Buffer returns n zero bytes. The arena never reuses them, even after Reset.
func (a *Arena) Buffer(n int) []byte {
	a.size += n
	if n > len(a.bytes) {
		if n > byteSlabSize/4 {
			return make([]byte, n)
		}
		a.bytes = make([]byte, byteSlabSize)
	}
	b := a.bytes[:n:n]
	a.bytes = a.bytes[n:]
	return b
}

// Bytes returns a bytes value that holds a copy of b.
func (a *Arena) Bytes(b []byte) Value { return Bytes(a.copyOf(b)) }

// String returns a string value that holds a copy of text.
func (a *Arena) String(text []byte) Value {
	return String(unsafe.String(unsafe.SliceData(a.copyOf(text)), len(text)))
}

func (a *Arena) copyOf(b []byte) []byte {
	kept := a.Buffer(len(b))
	copy(kept, b)
	return kept
}

// Reset lets the arena reuse the memory of its structs, arrays and maps. Strings and bytes stay valid.
func (a *Arena) Reset() {
	a.size = 0
	a.values.reset()
	a.structs.reset()
}

// Poison is Reset for tests. It overwrites the values that Reset would reuse with ones of
// [TypePoisoned], so that code which has kept a struct, array or map fails when it reads them.
func (a *Arena) Poison() {
	for i := range a.values.used {
		a.values.block[i] = Value{form: form{typ: TypePoisoned}}
	}
	*a = Arena{}
}

// slab allocates from one block. It doubles the block until one serves a whole batch, and then reuses that.
type slab[E any] struct {
	block []E
	used  int
}

func (s *slab[E]) take(n int) []E {
	if n > len(s.block)-s.used {
		s.block = make([]E, max(n, minSlabElements, min(2*len(s.block), maxKeptElements)))
		s.used = 0
	}
	s.used += n
	return s.block[s.used-n : s.used : s.used]
}

func (s *slab[E]) reset() {
	if len(s.block) > maxKeptElements {
		s.block = nil
	} else {
		clear(s.block[:s.used])
	}
	s.used = 0
}
