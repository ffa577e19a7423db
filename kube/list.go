package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/kube/internal/quantity"
)

// kind is a kind of object, with the most that a cluster may have.
type kind struct {
	name  string
	limit int
}

var nodeKind, podKind = kind{"Node", dump.MaxNodes}, kind{"Pod", dump.MaxTasks}

// gathered is what the files so far have given.
type gathered[T any] struct {
	items     []T
	podGroups []podGroup
	tally     dump.Tally
	// names has the full name of each object that has been met, in order, and uids the uid for each name.
	names []string
	uids  map[string]string
}

// The readers embed these, as go doc would show an embedded generic type.
type (
	gatheredNodes = gathered[Node]
	gatheredPods  = gathered[Pod]
)

// attempt runs read, and takes back what that has gathered if it fails.
func (g *gathered[T]) attempt(read func() error) error {
	if g.uids == nil {
		g.uids = map[string]string{}
	}
	before := *g
	before.tally = g.tally.Clone()
	err := read()
	if err != nil {
		for _, name := range g.names[len(before.names):] {
			delete(g.uids, name)
		}
		*g = before
	}
	return err
}

// readList gathers what convert makes of each object of a kind.
// It passes over the documents that are of other kinds, unless all are.
func readList[Spec, Status, T any](
	file io.Reader, wanted kind, into *gathered[T], convert func(*object[Spec, Status]) (T, error),
) error {
	var hasOwnKind bool
	var otherKind error
	document := func(r *dump.Reader) error {
		l := listReader[Spec, Status, T]{gathered: into, kind: wanted, convert: convert}
		err := into.attempt(func() error { return l.read(r) })
		if errors.Is(err, dump.ErrOtherKind) {
			otherKind = cmp.Or(otherKind, err)
			return nil
		}
		hasOwnKind = true
		return err
	}
	return into.attempt(func() error {
		if err := dump.ReadDocuments(file, document); err != nil || hasOwnKind {
			return err
		}
		return otherKind
	})
}

// listReader reads the objects of one kind from one document: a list, or one object by itself.
type listReader[Spec, Status, T any] struct {
	*gathered[T]
	kind    kind
	convert func(*object[Spec, Status]) (T, error)

	// seen has the names in this document.
	seen       map[string]bool
	hasItems   bool
	hasOwnKind bool
	otherKind  string // of some item
	// outer is the fields of the outermost object, other than its items.
	outer map[string]json.RawMessage
	// doubt is the first fault of an item with no kind. It is none if the list turns out to be of another kind.
	doubt error
}

func (l *listReader[Spec, Status, T]) read(r *dump.Reader) error {
	l.seen = map[string]bool{}
	l.outer = map[string]json.RawMessage{}
	var err error
	if r.AtArray() {
		err = l.readItems(r)
	} else {
		err = r.Object(func(name string) error { return l.field(r, name) })
	}
	if err != nil {
		return err
	}
	return l.finish()
}

func (l *listReader[Spec, Status, T]) field(r *dump.Reader, name string) error {
	switch name {
	case "items":
		// The API server puts the kind first, and kubectl last.
		if l.checkOuterKind() != nil {
			return r.Skip()
		}
		return l.readItems(r)
	case "apiVersion", "kind", "metadata", "spec", "status", "message":
		if l.outer[name] != nil {
			return r.Errorf(`the field %q is given twice; YAML needs a line "---" between two objects`, name)
		}
		var value json.RawMessage
		err := dump.Decode(r, &value)
		l.outer[name] = value
		return err
	}
	return r.Skip()
}

func (l *listReader[Spec, Status, T]) readItems(r *dump.Reader) error {
	l.hasItems = true
	return r.Array(func() error {
		if l.doubt != nil {
			return r.Skip()
		}
		var item object[Spec, Status]
		err := dump.Decode(r, &item)
		if err != nil && !errors.Is(err, dump.ErrValue) {
			return err
		}
		err = l.item(&item, err)
		mayBeOtherKind := item.Kind == "" && item.Metadata.Name != ""
		if mayBeOtherKind && !errors.Is(err, dump.ErrTooLarge) {
			l.doubt = cmp.Or(l.doubt, err)
			return nil
		}
		return err
	})
}

// item takes an object with the error of its decoding. That is no fault in another kind, which may use
// a field's name for another type.
func (l *listReader[Spec, Status, T]) item(item *object[Spec, Status], decoding error) error {
	kind := cmp.Or(qualifiedKind(item.APIVersion, item.Kind), l.itemKind())
	if kind == podKind.name || kind == podGroupKind {
		item.Metadata.Namespace = cmp.Or(item.Metadata.Namespace, "default")
	}
	name := item.Metadata.fullName()
	if !l.takes(kind) {
		l.otherKind = kind
		l.tally.Add("items that are no "+l.kind.name+", which are left out", kind+" "+name)
		return nil
	}
	l.hasOwnKind = true
	if group, isGroup := any(item.Spec).(podSpec); isGroup && kind == podGroupKind {
		l.podGroups = append(l.podGroups, podGroup{id: name, minMember: group.minMember()})
		return cmp.Or(decoding, dump.CheckCount(len(l.podGroups)-1, l.kind.limit, "PodGroups"))
	}
	if err := cmp.Or(decoding, l.checkName(&item.Metadata)); err != nil {
		return err
	}
	l.seen[name] = true
	if uid, isKnown := l.uids[name]; isKnown {
		// A must-gather has each pod in its namespace's list, and again in a file of its own.
		if uid == "" || uid != item.Metadata.UID {
			l.tally.Add("names that are in more than one list, of which the first counts", name)
		}
		return nil
	}
	return l.add(name, item)
}

func (l *listReader[Spec, Status, T]) checkName(m *metadata) error {
	switch kind, name := l.kind.name, m.fullName(); {
	case m.Name == "":
		return dump.Invalidf("%s number %d has no name", kind, len(l.seen)+1)
	case len(name) > input.MaxName:
		return dump.Invalidf("%s %s: the name is longer than %d bytes", kind, input.Quote(name), input.MaxName)
	case strings.ContainsFunc(name, unicode.IsControl):
		return dump.Invalidf("%s %s: the name is not plain text", kind, input.Quote(name))
	case l.seen[name]:
		return dump.Invalidf("%s %s is given twice", kind, input.Quote(name))
	}
	return nil
}

func (l *listReader[Spec, Status, T]) add(name string, item *object[Spec, Status]) error {
	if err := dump.CheckCount(len(l.names), l.kind.limit, l.kind.name+"s"); err != nil {
		return err
	}
	l.names = append(l.names, name)
	l.uids[name] = item.Metadata.UID
	converted, err := l.convert(item)
	switch {
	case errors.Is(err, quantity.ErrTooLarge):
		// The API server takes such an object, so it is no reason to refuse the rest.
		l.tally.Add("items with a quantity above 9e15, which are left out", name)
	case err != nil:
		return dump.Invalidf("%s %s: %w", l.kind.name, input.Quote(name), err)
	default:
		l.items = append(l.items, converted)
	}
	return nil
}

func (l *listReader[Spec, Status, T]) takes(kind string) bool {
	return kind == l.kind.name || l.kind == podKind && kind == podGroupKind
}

// outerText returns a field of the outermost object, or "" if it is missing.
func (l *listReader[Spec, Status, T]) outerText(name string) string {
	var text input.Literal
	if l.outer[name] != nil {
		_ = json.Unmarshal(l.outer[name], &text)
	}
	return string(text)
}

func (l *listReader[Spec, Status, T]) outerKind() string {
	return qualifiedKind(l.outerText("apiVersion"), l.outerText("kind"))
}

// itemKind is the kind of an item that does not tell its own, as far as is known yet.
func (l *listReader[Spec, Status, T]) itemKind() string {
	return cmp.Or(strings.TrimSuffix(l.outerKind(), "List"), l.kind.name)
}

func (l *listReader[Spec, Status, T]) checkOuterKind() error {
	switch kind := l.outerKind(); {
	case l.takes(l.itemKind()):
		return nil
	case kind == "Status":
		return dump.Invalidf("it holds an error from the API server: %.300q", l.outerText("message"))
	default:
		return dump.OtherKindf("its kind is %s, not List, %sList or %[2]s", input.Quote(kind), l.kind.name)
	}
}

func (l *listReader[Spec, Status, T]) finish() error {
	if err := cmp.Or(l.checkOuterKind(), l.doubt); err != nil {
		return err
	}
	var outer object[Spec, Status]
	data, _ := json.Marshal(l.outer) // all of it is JSON already
	if err := json.Unmarshal(data, &outer); err != nil {
		return dump.Invalidf("%w", input.InJSONTerms(err))
	}
	switch {
	case l.takes(outer.Kind):
		return l.item(&outer, nil)
	case !l.hasItems:
		return dump.OtherKindf(`it has no "items", so it is not what "kubectl get -o json" prints`)
	case !l.hasOwnKind && l.otherKind != "":
		return dump.OtherKindf("it lists no %s, but a %s", l.kind.name, input.Quote(l.otherKind))
	case outer.Metadata.Continue != "":
		l.tally.Add("lists that are one page of several, whose other pages are missing", outer.Kind)
	}
	return nil
}
