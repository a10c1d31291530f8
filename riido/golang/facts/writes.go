package main

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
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

// through notes a change that is made, or may be, through a reference.
func (w *writeFinder) through(reference ast.Expr, via string, argument int) {
	start := len(w.found)
	for object, certain := range w.behind(reference) {
		certain = certain && leadsInto(w.TypeOf(reference), object.Type(), map[types.Type]bool{})
		w.found = append(w.found, write{w.mention(object.Name(), reference), object.Pkg().Path(), via, argument, certain})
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
				w.found = append(w.found, write{w.mention(object.Name(), target), object.Pkg().Path(), "", 0, true})
			} else if indirect {
				w.through(inner, "", 0)
				break
			}
			target = inner
		}
	}
}

func (w *writeFinder) call(call *ast.CallExpr) {
	name := w.calleeName(call)
	for index, argument := range call.Args {
		// Appending to a shortened slice overwrites the rest of it.
		if part, ok := argument.(*ast.SliceExpr); ok && name == "append" && index == 0 && part.High != nil && !part.Slice3 {
			w.through(argument, "", 0)
		} else if holdsReference(w.TypeOf(argument)) {
			w.through(argument, name, index)
		}
	}
	if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && w.Selections[method] != nil {
		function, _ := w.callee(call).(*types.Func)
		if function != nil && holdsReference(function.Signature().Recv().Type()) {
			w.through(method.X, name, -1)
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
	case *ast.UnaryExpr:
		// A whole variable's address is seldom taken but to write to it.
		if node.Op == token.AND && isPackageLevel(w.named(node.X)) {
			w.store(node.X)
		}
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
