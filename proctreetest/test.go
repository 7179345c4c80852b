package proctreetest

import (
	"reflect"
	"testing"
)

// A test is package testing's own record of one. That package does not say whether a test is
// parallel, nor let code run after the last, so both come from private fields. Each is checked by
// name and kind, and this package's tests fail if a release of Go changes one.
//
// The zero value stands for another implementation of testing.TB, and is taken to run alone.
type test struct{ record reflect.Value }

// testOf also looks into a struct that embeds a testing.TB, or a *testing.T.
func testOf(t testing.TB) test {
	for v := reflect.ValueOf(t); ; {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			v = v.Elem()
		case reflect.Struct:
			if v.Type().PkgPath() == "testing" {
				return test{v}
			}
			v = embeddedTB(v)
		default:
			return test{}
		}
	}
}

func embeddedTB(wrapper reflect.Value) reflect.Value {
	for field, value := range wrapper.Fields() {
		if field.Anonymous && field.Type.Implements(reflect.TypeFor[testing.TB]()) {
			return value
		}
	}
	return reflect.Value{}
}

// field returns the zero Value if there is no such field.
func (t test) field(name string, kind reflect.Kind) reflect.Value {
	if t.record.Kind() == reflect.Struct {
		if field := t.record.FieldByName(name); field.Kind() == kind {
			return field
		}
	}
	return reflect.Value{}
}

func (t test) flag(name string) bool {
	field := t.field(name, reflect.Bool)
	return field.IsValid() && field.Bool()
}

func (t test) parent() (parent test, ok bool) {
	field := t.field("parent", reflect.Pointer)
	if !field.IsValid() || field.IsNil() {
		return test{}, false
	}
	return test{reflect.NewAt(field.Type().Elem(), field.UnsafePointer()).Elem()}, true
}

// isParallel reports whether t, or a test above it, has called Parallel.
func (t test) isParallel() bool {
	parent, ok := t.parent()
	return t.flag("isParallel") || ok && parent.isParallel()
}

// root returns the nameless parent of a package's tests, whose failure is the package's, or nil.
func (t test) root() (root testing.TB) {
	for parent, ok := t.parent(); ok; parent, ok = parent.parent() {
		root = parent.tb()
	}
	return root
}

// outsideBubble returns the test that has called synctest.Test to make t, or nil.
func (t test) outsideBubble() testing.TB {
	if parent, ok := t.parent(); ok && t.flag("isSynctest") {
		return parent.tb()
	}
	return nil
}

// tb is for a test that parent has returned.
func (t test) tb() testing.TB {
	tb, _ := reflect.TypeAssert[testing.TB](t.record.Addr())
	return tb
}
