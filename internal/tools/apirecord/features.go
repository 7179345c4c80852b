package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// features describes all that other packages can depend on in pkg, and nothing
// else: unexported members and the names of parameters are left out.
func features(pkg *types.Package) []string {
	d := describer{pkg: pkg}
	d.add("import %q", pkg.Path())
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			d.add("const %s %s = %s", name, d.name(object.Type()), object.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", name, d.name(object.Type()))
		case *types.Func:
			d.add("func %s%s", name, d.signature(object.Signature()))
		case *types.TypeName:
			d.addType(object)
		}
	}
	slices.Sort(d.lines)
	return d.lines
}

type describer struct {
	pkg   *types.Package
	lines []string
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *describer) addType(object *types.TypeName) {
	name, typ := object.Name(), types.Unalias(object.Type())
	if object.IsAlias() {
		d.add("type %s = %s", name, d.name(typ))
		// An internal type has no record of its own.
		if named, ok := typ.(*types.Named); !ok || named.Obj().Pkg() == nil || !isInternal(named.Obj().Pkg().Path()) {
			return
		}
	} else {
		name = d.name(typ) // with its type parameters
	}

	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		d.add("type %s struct", name)
		d.addFields(name, underlying)
	case *types.Interface:
		d.add("type %s interface", name)
		for method := range underlying.Methods() { // unexported ones bind implementers too
			d.add("type %s interface, %s%s", name, method.Name(), d.signature(method.Signature()))
		}
		return
	default:
		d.add("type %s %s", name, d.name(underlying))
	}

	onValue := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		method, receiver := selection.Obj().(*types.Func), name
		if !method.Exported() {
			continue
		}
		if onValue.Lookup(nil, method.Name()) == nil {
			receiver = "*" + name
		}
		d.add("method (%s) %s%s", receiver, method.Name(), d.signature(method.Signature()))
	}
}

func (d *describer) addFields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), ""
		if s.Tag(i) != "" {
			tag = " `" + s.Tag(i) + "`"
		}
		switch {
		case field.Exported() && field.Embedded():
			d.add("type %s struct, embedded %s%s", owner, d.name(field.Type()), tag)
		case field.Exported():
			d.add("type %s struct, %s %s%s", owner, field.Name(), d.name(field.Type()), tag)
		case field.Embedded():
			if promoted, ok := field.Type().Underlying().(*types.Struct); ok {
				d.addFields(owner, promoted)
			}
		}
	}
}

func (d *describer) signature(s *types.Signature) string {
	var generic []string
	for parameter := range s.TypeParams().TypeParams() {
		generic = append(generic, d.name(parameter)+" "+d.name(parameter.Constraint()))
	}
	bare := types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	text := strings.TrimPrefix(d.name(bare), "func")
	if generic != nil {
		text = "[" + strings.Join(generic, ", ") + "]" + text
	}
	return text
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(0, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}

func (d *describer) name(typ types.Type) string {
	return types.TypeString(typ, func(other *types.Package) string {
		if other == d.pkg {
			return ""
		}
		return other.Name()
	})
}
