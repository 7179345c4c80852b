// Package private reaches the few unexported fields of the standard library that a
// drop-in for os/exec cannot do without. Each is checked by name and type, so a
// release of Go that changes one gives an error, and fails this module's tests.
package private

import (
	"fmt"
	"reflect"
	"runtime"
)

// Field returns the address of the named field of s.
func Field[T, S any](s *S, name string) (*T, error) {
	field := reflect.ValueOf(s).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		return nil, fmt.Errorf("%v has no field %s in %s", reflect.TypeFor[S](), name, runtime.Version())
	}
	return (*T)(field.Addr().UnsafePointer()), nil
}
