package connect

// Transform is a single message transform. One goroutine at a time calls it.
type Transform interface {
	Configurable
	// Apply changes r in place and reports whether to keep it. Other records may share
	// r's structs, arrays and maps, so build new ones from arena and leave those unchanged.
	// Whatever the transform remembers of r for later calls must be a clone; see [Value.Clone].
	Apply(arena *Arena, r *Record) (keep bool, err error)
}

// Predicate chooses the records that a transform applies to.
type Predicate interface {
	Configurable
	// An error from Test counts as one from the transform.
	Test(r *Record) (bool, error)
}

// Traits are promises by a transform or predicate that let the worker go faster.
type Traits struct {
	// Stateless promises that the result depends on the record alone. If a whole
	// chain is stateless, the worker runs one copy of it per core.
	Stateless bool
	// IgnoresContent promises not to read the key, value or headers, except to ask whether the
	// key or value is null. A sink gets its [Shortcuts] only if the whole chain promises this.
	IgnoresContent bool
}

// TraitsDeclarer is a transform or predicate that has [Traits].
type TraitsDeclarer interface {
	Traits() Traits
}
