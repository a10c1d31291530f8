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
	// Via is "" for an assignment, "&" where the address is taken, or else the function that is
	// handed a reference as its Argument (-1 for the receiver).
	Via      string `json:"via"`
	Argument int    `json:"argument"`
	// Certain is false where the reference may have come through a call or a container.
	Certain bool `json:"certain"`
}

// origins maps the package-level variables that a value may refer to, to whether that is certain.
type origins map[types.Object]bool

type aliases struct {
	checked
	of      map[types.Object]origins
	changed bool
}

// holdsReference reports whether a copy of such a value can be used to change the original's data.
func holdsReference(kind types.Type) bool {
	if kind == nil {
		return false
	}
	switch kind := kind.Underlying().(type) {
	case *types.Basic, *types.Signature:
		return false
	case *types.Array:
		return holdsReference(kind.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(kind.Fields()), func(f *types.Var) bool { return holdsReference(f.Type()) })
	}
	return true
}

// root returns what an expression selects, indexes or slices from, and whether a reference is followed.
func (a *aliases) root(value ast.Expr) (base ast.Expr, indirect bool) {
	for {
		var inner ast.Expr
		switch outer := ast.Unparen(value).(type) {
		case *ast.SelectorExpr:
			selection := a.Selections[outer]
			if selection == nil {
				return outer.Sel, indirect
			}
			inner, indirect = outer.X, indirect || selection.Indirect()
			value = inner
			continue
		case *ast.IndexExpr:
			inner = outer.X
		case *ast.SliceExpr:
			inner = outer.X
		case *ast.StarExpr:
			inner = outer.X
		case *ast.TypeAssertExpr:
			inner = outer.X
		default:
			return outer, indirect
		}
		if kind := a.TypeOf(inner); kind != nil {
			_, isArray := kind.Underlying().(*types.Array)
			indirect = indirect || !isArray
		}
		value = inner
	}
}

// behind returns the variables whose data an expression may be part of.
func (a *aliases) behind(value ast.Expr) origins {
	found := origins{}
	merge := func(more origins, certain bool) {
		for object, sure := range more {
			found[object] = found[object] || sure && certain
		}
	}
	switch base, _ := a.root(value); base := base.(type) {
	case *ast.Ident:
		object := a.ObjectOf(base)
		if _, isVariable := object.(*types.Var); isVariable && isPackageLevel(object) {
			found[object] = true
		}
		merge(a.of[object], true)
	case *ast.UnaryExpr:
		merge(a.behind(base.X), base.Op == token.AND)
	case *ast.CompositeLit:
		for _, element := range base.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				element = pair.Value
			}
			merge(a.carried(element), false)
		}
	case *ast.CallExpr:
		for index, argument := range base.Args {
			// append copies its further arguments' elements.
			isCopied := index > 0 && a.calleeName(base) == "append" && !holdsReference(elementOf(a.TypeOf(base)))
			if !isCopied {
				merge(a.carried(argument), a.Types[base.Fun].IsType())
			}
		}
	}
	return found
}

func elementOf(kind types.Type) types.Type {
	if slice, ok := kind.Underlying().(*types.Slice); ok {
		return slice.Elem()
	}
	return kind
}

// carried is like behind, for a value that is copied.
func (a *aliases) carried(value ast.Expr) origins {
	if !holdsReference(a.TypeOf(value)) {
		return nil
	}
	return a.behind(value)
}

func (a *aliases) flow(into types.Object, from origins, certain bool) {
	if into == nil || !holdsReference(into.Type()) {
		return
	}
	for object, sure := range from {
		if a.of[into] == nil {
			a.of[into] = origins{}
		}
		if known, ok := a.of[into][object]; !ok || !known && sure && certain {
			a.of[into][object], a.changed = sure && certain, true
		}
	}
}

func (a *aliases) assign(target ast.Expr, from origins) {
	base, _ := a.root(target)
	if name, ok := base.(*ast.Ident); ok {
		a.flow(a.ObjectOf(name), from, base == ast.Unparen(target))
	}
}

// spread follows references through one statement, without regard to the order of statements.
func (a *aliases) spread(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		for index, target := range node.Lhs {
			a.assign(target, a.carried(node.Rhs[min(index, len(node.Rhs)-1)]))
		}
	case *ast.ValueSpec:
		for index, name := range node.Names {
			if len(node.Values) > 0 {
				a.assign(name, a.carried(node.Values[min(index, len(node.Values)-1)]))
			}
		}
	case *ast.RangeStmt:
		for _, target := range []ast.Expr{node.Key, node.Value} {
			if target != nil && holdsReference(a.TypeOf(target)) {
				a.assign(target, a.carried(node.X))
			}
		}
	case *ast.TypeSwitchStmt:
		if statement, ok := node.Assign.(*ast.AssignStmt); ok {
			for _, clause := range node.Body.List {
				a.flow(a.Implicits[clause], a.behind(statement.Rhs[0]), true)
			}
		}
	case *ast.CallExpr:
		if a.calleeName(node) == "copy" && len(node.Args) == 2 && holdsReference(elementOf(a.TypeOf(node.Args[0]))) {
			a.assign(&ast.SliceExpr{X: node.Args[0]}, a.carried(node.Args[1]))
		}
		if function, ok := a.callee(node).(*types.Func); ok && function.Pkg() == a.pkg {
			parameters := function.Origin().Signature().Params()
			for index, argument := range node.Args[:min(len(node.Args), parameters.Len())] {
				a.flow(parameters.At(index), a.carried(argument), true)
			}
		}
	}
	return true
}

func (c checked) writes(files []*ast.File) (found []write) {
	a := &aliases{checked: c, of: map[types.Object]origins{}, changed: true}
	for a.changed {
		a.changed = false
		for _, file := range files {
			ast.Inspect(file, a.spread)
		}
	}
	add := func(node ast.Node, reached origins, via string, argument int) {
		start := len(found)
		for object, certain := range reached {
			found = append(found, write{c.mention(object.Name(), node), object.Pkg().Path(), via, argument, certain})
		}
		slices.SortFunc(found[start:], func(x, y write) int {
			return cmp.Or(cmp.Compare(x.Package, y.Package), cmp.Compare(x.Name, y.Name))
		})
	}
	store := func(via string, targets ...ast.Expr) {
		for _, target := range targets {
			base, indirect := a.root(target)
			if name, ok := base.(*ast.Ident); ok && !indirect && isPackageLevel(c.ObjectOf(name)) {
				add(target, origins{c.ObjectOf(name): true}, via, 0)
			} else if indirect {
				add(target, a.behind(target), via, 0)
			}
		}
	}
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.AssignStmt:
				store("", node.Lhs...)
			case *ast.IncDecStmt:
				store("", node.X)
			case *ast.RangeStmt:
				store("", node.Key, node.Value)
			case *ast.UnaryExpr:
				if node.Op == token.AND {
					store("&", node.X)
				}
			case *ast.CallExpr:
				if c.Types[node.Fun].IsType() {
					break
				}
				name := c.calleeName(node)
				for index, argument := range node.Args {
					add(argument, a.carried(argument), name, index)
				}
				if method, ok := ast.Unparen(node.Fun).(*ast.SelectorExpr); ok && c.Selections[method] != nil {
					function, _ := c.callee(node).(*types.Func)
					if function != nil && holdsReference(function.Signature().Recv().Type()) {
						add(node, a.behind(method.X), name, -1)
					}
				}
			}
			return true
		})
	}
	return found
}
