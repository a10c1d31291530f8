package main

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
)

// A write is a place where a package-level variable, or what it refers to, is or may be changed.
type write struct {
	mention
	Package string `json:"package"`
	// Via is "" for an assignment, or else the function that is handed a reference as its
	// Argument (-1 for the receiver).
	Via      string `json:"via"`
	Argument int    `json:"argument"`
	// Certain is false where the reference may be a copy, or belong to a neighbour in some container.
	Certain bool `json:"certain"`
	// Escapes is true where the variable's address is taken, and is then written through, handed to
	// Via, or lost from sight.
	Escapes bool `json:"escapes"`
	// callee is Via's declaration, unless the reference is an uncertain one.
	callee types.Object
}

// leadsInto reports whether a reference of that type could point into a value of the whole's type.
func leadsInto(reference, whole types.Type, seen map[types.Type]bool) bool {
	whole = whole.Underlying()
	if seen[whole] {
		return false
	}
	seen[whole] = true
	reference = reference.Underlying()
	if pointer, ok := reference.(*types.Pointer); ok && types.Identical(pointer.Elem().Underlying(), whole) {
		return true
	}
	if array, ok := whole.(*types.Array); ok && types.Identical(reference, types.NewSlice(array.Elem())) {
		return true
	}
	switch inside := whole.(type) {
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(inside.Fields()), func(f *types.Var) bool { return leadsInto(reference, f.Type(), seen) })
	case interface{ Elem() types.Type }:
		return types.Identical(reference, whole) || leadsInto(reference, inside.Elem(), seen)
	}
	return false
}

type writeFinder struct {
	*aliases
	found []write
}

func (w *writeFinder) note(name string, owner types.Object, at ast.Node, certain bool) *write {
	w.found = append(w.found, write{mention: w.mention(name, at), Package: owner.Pkg().Path(), Certain: certain})
	return &w.found[len(w.found)-1]
}

// throughResult notes a change to what another package's function returns, where nothing keeps the
// result: that has a point only if the function shares it.
func (w *writeFinder) throughResult(reference ast.Expr) {
	for inner := reference; inner != nil; inner, _ = w.operand(inner) {
		reference = inner
	}
	call, ok := ast.Unparen(reference).(*ast.CallExpr)
	if !ok || slices.ContainsFunc(call.Args, func(each ast.Expr) bool { return holdsReference(w.TypeOf(each)) }) {
		return
	}
	if function := w.callee(call); isPackageLevel(function) && function.Pkg() != w.pkg && function.Pkg() != types.Unsafe {
		w.note(function.Name()+"()", function, call, true)
	}
}

// through notes a change that is made, or may be, through a reference.
func (w *writeFinder) through(reference ast.Expr, via *ast.CallExpr, argument int) {
	w.noteAll(w.behind(reference), w.TypeOf(reference), reference, via, argument)
}

// throughEmbedded notes an assignment to a field that is promoted from an embedded pointer.
func (w *writeFinder) throughEmbedded(target *ast.SelectorExpr) {
	selection := w.Selections[target]
	found, kind := w.behind(target.X), selection.Recv()
	for _, index := range selection.Index()[:len(selection.Index())-1] {
		if pointer, ok := kind.Underlying().(*types.Pointer); ok {
			found, kind = found.deeper(-1), pointer.Elem()
		}
		field := kind.Underlying().(*types.Struct).Field(index)
		found, kind = found.field(strconv.Itoa(index)+"."), field.Type()
		if _, ok := kind.Underlying().(*types.Pointer); ok {
			w.noteAll(found, kind, target, nil, 0)
		}
	}
}

func (w *writeFinder) noteAll(changed origins, reference types.Type, at ast.Node, via *ast.CallExpr, argument int) {
	start := len(w.found)
	for object, each := range changed {
		certain := each.depth == 0 && leadsInto(reference, object.Type(), map[types.Type]bool{})
		if found := w.note(object.Name(), object, at, certain); via != nil {
			found.Via, found.Argument = w.calleeName(via), argument
			if each.depth < uncertain {
				found.callee = w.callee(via)
			}
		}
	}
	slices.SortFunc(w.found[start:], func(x, y write) int {
		return cmp.Or(cmp.Compare(x.Package, y.Package), cmp.Compare(x.Name, y.Name))
	})
}

func (w *writeFinder) store(targets ...ast.Expr) {
	for _, target := range targets {
		for target != nil {
			inner, indirect := w.operand(target)
			if object := w.named(target); isPackageLevel(object) {
				w.note(object.Name(), object, target, true)
			} else if indirect {
				w.through(inner, nil, 0)
				w.throughResult(inner)
				if field, ok := ast.Unparen(target).(*ast.SelectorExpr); ok {
					w.throughEmbedded(field)
				}
				break
			}
			target = inner
		}
	}
}

func (w *writeFinder) call(call *ast.CallExpr) {
	name := w.calleeName(call)
	if name == "copy" || name == "clear" || name == "delete" {
		w.throughResult(call.Args[0])
	}
	for index, argument := range call.Args {
		// Appending to a shortened slice overwrites the rest of it.
		if part, ok := argument.(*ast.SliceExpr); ok && name == "append" && index == 0 && part.High != nil && !part.Slice3 {
			w.through(argument, nil, 0)
		} else if holdsReference(w.TypeOf(argument)) {
			w.through(argument, call, index)
		}
	}
	if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && w.Selections[method] != nil {
		function, _ := w.callee(call).(*types.Func)
		if function != nil && holdsReference(function.Signature().Recv().Type()) {
			w.through(method.X, call, -1)
		}
	}
}

func (w *writeFinder) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		w.store(node.Lhs...)
	case *ast.IncDecStmt:
		w.store(node.X)
	case *ast.RangeStmt:
		w.store(node.Key, node.Value)
	case *ast.CallExpr:
		if !w.Types[node.Fun].IsType() {
			w.call(node)
		}
	}
	return true
}

func (a *aliases) writes(files []*ast.File) []write {
	finder := &writeFinder{aliases: a}
	for _, file := range files {
		ast.Inspect(file, finder.visit)
	}
	return finder.found
}
