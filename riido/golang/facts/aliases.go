package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// origins maps the package-level variables that a value may refer to, to whether that is certain.
type origins map[types.Object]bool

func (found origins) merge(more origins, certain bool) {
	for object, sure := range more {
		found[object] = found[object] || sure && certain
	}
}

// A lastAssignment holds for the rest of its block, whatever the variable held before.
type lastAssignment struct {
	statement *ast.AssignStmt
	blockEnd  token.Pos
	value     types.Object
}

// aliases follows references through variables, fields, parameters and results.
type aliases struct {
	checked
	of   map[types.Object]origins
	last map[types.Object]lastAssignment
	// literals holds the function literal that a variable was given.
	literals map[types.Object]*ast.FuncLit
	// known holds what this pass has found of each expression.
	known   map[ast.Expr]origins
	changed bool
}

// holdsReference reports whether a copy of such a value can be used to change the original's data.
func holdsReference(kind types.Type) bool {
	if kind == nil || kind == types.Universe.Lookup("error").Type() {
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

func elementOf(kind types.Type) types.Type {
	if slice, ok := kind.Underlying().(*types.Slice); ok {
		return slice.Elem()
	}
	return kind
}

// operand returns what an expression selects, indexes or slices from, and whether that is a reference.
func (a *aliases) operand(value ast.Expr) (inner ast.Expr, indirect bool) {
	switch outer := ast.Unparen(value).(type) {
	case *ast.SelectorExpr:
		if selection := a.Selections[outer]; selection != nil {
			return outer.X, selection.Indirect()
		}
	case *ast.IndexExpr:
		inner = outer.X
	case *ast.SliceExpr:
		inner = outer.X
	case *ast.StarExpr:
		inner = outer.X
	case *ast.TypeAssertExpr:
		inner = outer.X
	}
	if inner != nil && a.TypeOf(inner) != nil {
		_, isArray := a.TypeOf(inner).Underlying().(*types.Array)
		indirect = !isArray
	}
	return inner, indirect
}

// named returns the variable or field that an expression names, if it is no more than a name.
func (a *aliases) named(value ast.Expr) types.Object {
	name, _ := ast.Unparen(value).(*ast.Ident)
	if selector, ok := ast.Unparen(value).(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	if variable, ok := a.ObjectOf(name).(*types.Var); ok {
		return variable.Origin()
	}
	return nil
}

// signatureOf is that of a function whose body is in this package.
func (a *aliases) signatureOf(call *ast.CallExpr) *types.Signature {
	if literal, ok := ast.Unparen(call.Fun).(*ast.FuncLit); ok {
		return a.TypeOf(literal).(*types.Signature)
	}
	if literal, ok := a.literals[a.named(call.Fun)]; ok {
		return a.TypeOf(literal).(*types.Signature)
	}
	if function, ok := a.callee(call).(*types.Func); ok && function.Pkg() == a.pkg {
		return function.Origin().Signature()
	}
	return nil
}

// isLocal reports whether an expression is a function's own variable, or part of one.
func (a *aliases) isLocal(value ast.Expr) bool {
	inner, indirect := a.operand(value)
	if inner == nil {
		return a.named(value) != nil && !isPackageLevel(a.named(value))
	}
	return !indirect && a.isLocal(inner)
}

// behind returns the variables whose data an expression may be part of.
func (a *aliases) behind(value ast.Expr) origins {
	if found, ok := a.known[value]; ok {
		return found
	}
	found := origins{}
	a.known[value] = found
	inner, _ := a.operand(value)
	if inner != nil {
		found.merge(a.behind(inner), true)
	}
	if object := a.named(value); object != nil && inner != nil {
		// A field is followed for all values of its type at once, so this value must bear it out.
		for origin := range found {
			found[origin] = found[origin] || a.of[object][origin]
		}
	} else if object != nil {
		if isPackageLevel(object) {
			found[object] = true
		}
		last, ok := a.last[object]
		isRenewed := ok && last.statement.End() <= value.Pos() && value.Pos() < last.blockEnd
		found.merge(a.of[object], !isRenewed)
		found.merge(a.of[last.value], isRenewed)
	}
	switch value := ast.Unparen(value).(type) {
	case *ast.UnaryExpr:
		found.merge(a.behind(value.X), value.Op != token.AND || !a.isLocal(value.X))
	case *ast.CompositeLit:
		for index := range value.Elts {
			field, element := a.element(value, index)
			found.merge(a.carried(element), field == nil)
		}
	case *ast.CallExpr:
		for index, argument := range value.Args {
			// append copies its further arguments' elements.
			if index == 0 || a.calleeName(value) != "append" || holdsReference(elementOf(a.TypeOf(value))) {
				isSame := slices.Contains([]string{"slices.Clip", "slices.Grow", "cmp.Or"}, a.calleeName(value))
				found.merge(a.carried(argument), isSame || a.Types[value.Fun].IsType())
			}
		}
		if signature := a.signatureOf(value); signature != nil {
			for result := range signature.Results().Variables() {
				found.merge(a.of[result], true)
			}
		}
	}
	return found
}

// element returns one value of a literal, and its field if the literal is a struct.
func (a *aliases) element(literal *ast.CompositeLit, index int) (field types.Object, value ast.Expr) {
	kind := a.TypeOf(literal).Underlying()
	if pointer, ok := kind.(*types.Pointer); ok {
		kind = pointer.Elem().Underlying()
	}
	structure, isStruct := kind.(*types.Struct)
	pair, isPair := literal.Elts[index].(*ast.KeyValueExpr)
	switch {
	case isStruct && isPair:
		return a.named(pair.Key), pair.Value
	case isStruct:
		return structure.Field(index).Origin(), literal.Elts[index]
	case isPair:
		return nil, pair.Value
	}
	return nil, literal.Elts[index]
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

// assign gives a reference to the nearest name in target. The names further in may hold it too.
func (a *aliases) assign(target ast.Expr, from origins) {
	for certain := true; target != nil; target, _ = a.operand(target) {
		if object := a.named(target); object != nil {
			a.flow(object, from, certain)
			certain = false
		}
	}
}

func (a *aliases) noteLiteral(target, value ast.Expr) {
	if literal, ok := value.(*ast.FuncLit); ok && a.named(target) != nil && a.literals[a.named(target)] == nil {
		a.literals[a.named(target)], a.changed = literal, true
	}
}

func (a *aliases) pass(call *ast.CallExpr) {
	if a.calleeName(call) == "copy" && len(call.Args) == 2 && holdsReference(elementOf(a.TypeOf(call.Args[0]))) {
		a.assign(call.Args[0], a.carried(call.Args[1]))
	}
	signature := a.signatureOf(call)
	if signature == nil {
		return
	}
	if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && signature.Recv() != nil {
		a.flow(signature.Recv(), a.behind(method.X), true)
	}
	for index, argument := range call.Args {
		if count := signature.Params().Len(); count > 0 {
			a.flow(signature.Params().At(min(index, count-1)), a.carried(argument), true)
		}
	}
}

func (a *aliases) passBack(signature *types.Signature, body ast.Node) {
	ast.Inspect(body, func(node ast.Node) bool {
		if statement, ok := node.(*ast.ReturnStmt); ok {
			for index, result := range statement.Results {
				a.flow(signature.Results().At(index), a.carried(result), true)
			}
		}
		_, isNested := node.(*ast.FuncLit)
		return !isNested
	})
}

// spread follows references through one node, with little regard to the order of statements.
func (a *aliases) spread(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		for index, target := range node.Lhs {
			a.noteLiteral(target, node.Rhs[min(index, len(node.Rhs)-1)])
			from := a.carried(node.Rhs[min(index, len(node.Rhs)-1)])
			a.assign(target, from)
			if last := a.last[a.named(target)]; last.statement == node {
				a.flow(last.value, from, true)
			}
		}
	case *ast.ValueSpec:
		for index, name := range node.Names {
			if len(node.Values) > 0 {
				a.noteLiteral(name, node.Values[min(index, len(node.Values)-1)])
				a.assign(name, a.carried(node.Values[min(index, len(node.Values)-1)]))
			}
		}
	case *ast.SendStmt:
		a.assign(node.Chan, a.carried(node.Value))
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
	case *ast.CompositeLit:
		for index := range node.Elts {
			field, element := a.element(node, index)
			a.flow(field, a.carried(element), true)
		}
	case *ast.CallExpr:
		a.pass(node)
	case *ast.FuncLit:
		a.passBack(a.TypeOf(node).(*types.Signature), node.Body)
	case *ast.FuncDecl:
		if function, ok := a.Defs[node.Name].(*types.Func); ok && node.Body != nil {
			a.passBack(function.Signature(), node.Body)
		}
	}
	return true
}

// noteAssignment keeps each local variable's last plain assignment in the text.
func (a *aliases) noteAssignment(node ast.Node, enclosing []ast.Node) bool {
	if statement, ok := node.(*ast.AssignStmt); ok && statement.Tok == token.ASSIGN {
		for _, target := range statement.Lhs {
			if _, isName := target.(*ast.Ident); isName && a.named(target) != nil && !isPackageLevel(a.named(target)) {
				value := types.NewVar(token.NoPos, nil, "", a.named(target).Type())
				a.last[a.named(target)] = lastAssignment{statement, enclosing[len(enclosing)-1].End(), value}
			}
		}
	}
	return true
}

// aliasesIn returns nil if references run backwards through the text too often to follow.
func (c checked) aliasesIn(files []*ast.File) *aliases {
	a := &aliases{checked: c, of: map[types.Object]origins{}, last: map[types.Object]lastAssignment{}}
	a.literals = map[types.Object]*ast.FuncLit{}
	for _, file := range files {
		ast.PreorderStack(file, nil, a.noteAssignment)
	}
	for range 100 {
		a.changed, a.known = false, map[ast.Expr]origins{}
		for _, file := range files {
			ast.Inspect(file, a.spread)
		}
		if !a.changed {
			return a
		}
	}
	return nil
}
