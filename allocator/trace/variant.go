package trace

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/allot/allot/internal/input"
)

// A variant is one of the types behind an interface I: an op, or a type of operation.
type variant[I any] struct {
	name string
	// writes reports whether the variant can say all of a value.
	writes func(I) bool
	// code reads a value and returns it, or writes the one that it is given.
	code func(*object, I) I
}

// variantOf is the variant for a struct T that implements I.
func variantOf[I, T any](name string, fields func(*object, *T)) variant[I] {
	return variant[I]{
		name:   name,
		writes: func(value I) bool { _, ok := any(value).(T); return ok },
		code: func(o *object, value I) I {
			concrete, _ := any(value).(T)
			fields(o, &concrete)
			return any(concrete).(I)
		},
	}
}

// choose reads or writes the field tag, which names a variant, and then the variant's fields.
func choose[I any](o *object, tag string, value *I, variants []variant[I]) (name string) {
	var i int
	if o.reading {
		field(o, tag, &name, word)
		if i = slices.IndexFunc(variants, func(v variant[I]) bool { return v.name == name }); name == "" {
			o.fail(fmt.Errorf("field %q is missing", tag))
		} else if i < 0 {
			o.fail(fmt.Errorf("unknown %s %s", tag, input.Quote(name)))
		}
		if o.err != nil {
			return ""
		}
		*value = variants[i].code(o, *value)
		return name
	}
	concrete := direct(*value)
	if i = slices.IndexFunc(variants, func(v variant[I]) bool { return v.writes(concrete) }); i < 0 {
		o.fail(fmt.Errorf("no %s stands for %T", tag, concrete))
		return ""
	}
	name = variants[i].name
	field(o, tag, &name, word)
	variants[i].code(o, concrete)
	return name
}

// direct returns the struct that value points to, if it is a pointer: the allocator takes either.
func direct[I any](value I) I {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Pointer && !v.IsNil() {
		if concrete, ok := v.Elem().Interface().(I); ok {
			return concrete
		}
	}
	return value
}
