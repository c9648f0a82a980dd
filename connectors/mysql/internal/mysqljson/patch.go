package mysqljson

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

var errNoTarget = errors.New("a partial JSON update names a path that the document lacks")

type operation byte

const (
	opReplace operation = iota
	opInsert
	opRemove
)

// AppendPatched appends the text of a stored document after a list of diffs.
func AppendPatched(dst, stored, diffs []byte, style Style) ([]byte, error) {
	w := newWriter(dst, style, len(stored)+len(diffs))
	root := &node{value: document(stored)}
	for len(diffs) > 0 {
		var err error
		diffs, err = root.applyFirst(diffs)
		if err != nil {
			return dst, err
		}
	}
	err := w.node(root, 0)
	return w.out, err
}

// node is a value that can change. Only containers on a diff's path are opened.
type node struct {
	value
	key      []byte
	opened   bool
	children []*node
}

func (n *node) applyFirst(diffs []byte) (rest []byte, err error) {
	op := operation(diffs[0])
	path, rest, ok := packed.CutBytes(diffs[1:])
	var stored []byte
	if ok && op != opRemove {
		stored, rest, ok = packed.CutBytes(rest)
	}
	if !ok || op > opRemove {
		return nil, errCorrupt
	}
	legs, err := parsePath(string(path))
	if err != nil {
		return nil, err
	}
	return rest, n.apply(op, legs, document(stored))
}

func (n *node) apply(op operation, path []leg, v value) error {
	if len(path) == 0 {
		if op != opReplace {
			return errNoTarget
		}
		*n = node{value: v, key: n.key}
		return nil
	}
	if !n.tag.isContainer() || n.tag.isObject() != path[0].isMember {
		return errNoTarget
	}
	if err := n.open(); err != nil {
		return err
	}
	i, found := n.find(path[0])
	switch last := len(path) == 1; {
	case last && op == opInsert && (!found || !n.tag.isObject()):
		n.children = slices.Insert(n.children, i, &node{value: v, key: path[0].key})
	case !found || last && op == opInsert:
		return errNoTarget
	case last && op == opRemove:
		n.children = slices.Delete(n.children, i, i+1)
	default:
		return n.children[i].apply(op, path[1:], v)
	}
	return nil
}

// find returns the child that l names, or else where it would go.
func (n *node) find(l leg) (i int, found bool) {
	if l.isMember {
		return slices.BinarySearchFunc(n.children, l.key, func(child *node, key []byte) int {
			return cmp.Or(cmp.Compare(len(child.key), len(key)), bytes.Compare(child.key, key))
		})
	}
	i = l.index
	if l.fromEnd {
		i = len(n.children) - 1 - l.index
	}
	return min(max(i, 0), len(n.children)), 0 <= i && i < len(n.children)
}

func (n *node) open() (err error) {
	if n.opened {
		return nil
	}
	var c container
	if err := c.open(n.value); err != nil {
		return err
	}
	n.opened = true
	n.children = make([]*node, c.count)
	nodes := make([]node, c.count)
	for i := range nodes {
		n.children[i] = &nodes[i]
		nodes[i].value, err = c.element(i)
		if err == nil && n.tag.isObject() {
			nodes[i].key, err = c.key(i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) node(n *node, depth int) error {
	if !n.opened {
		return w.value(n.value, depth)
	}
	w.bracket(n.tag, '{', '[')
	for i, child := range n.children {
		if i > 0 {
			w.separator(',')
		}
		if n.tag.isObject() {
			w.quote(child.key)
			w.separator(':')
		}
		if len(w.out) > w.limit {
			return errCorrupt
		}
		if err := w.node(child, depth+1); err != nil {
			return err
		}
	}
	w.bracket(n.tag, '}', ']')
	return nil
}
