package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A lastAssignment holds for the rest of its block, whatever the variable held before.
type lastAssignment struct {
	statement *ast.AssignStmt
	blockEnd  token.Pos
	value     types.Object
}

// aliases follows references through variables, fields, parameters and results.
type aliases struct {
	checked
	renewals *renewals
	of       map[types.Object]origins
	last     map[types.Object]lastAssignment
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
func (c checked) operand(value ast.Expr) (inner ast.Expr, indirect bool) {
	switch outer := ast.Unparen(value).(type) {
	case *ast.SelectorExpr:
		if selection := c.Selections[outer]; selection != nil {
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
	if inner != nil && c.TypeOf(inner) != nil {
		_, isArray := c.TypeOf(inner).Underlying().(*types.Array)
		indirect = !isArray
	}
	return inner, indirect
}

// named returns the variable or field that an expression names, if it is no more than a name.
func (c checked) named(value ast.Expr) types.Object {
	name, _ := ast.Unparen(value).(*ast.Ident)
	if selector, ok := ast.Unparen(value).(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	if variable, ok := c.ObjectOf(name).(*types.Var); ok {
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

// home returns the variable that an expression is part of, or else the reference by which it is reached.
func (c checked) home(value ast.Expr) (variable types.Object, reference ast.Expr) {
	inner, indirect := c.operand(value)
	if inner == nil {
		return c.named(value), nil
	}
	if indirect {
		return nil, inner
	}
	return c.home(inner)
}

// addressOf returns the origins of a pointer to the value.
func (a *aliases) addressOf(value ast.Expr) origins {
	found := a.behind(value).deeper(1)
	variable, reference := a.home(value)
	if isPackageLevel(variable) {
		found.add(variable, tie{})
	} else if reference != nil {
		for origin, each := range a.behind(reference) {
			if each.depth == 0 {
				found.add(origin, tie{})
			}
		}
	}
	return found
}

func (a *aliases) behindVariable(variable types.Object, at token.Pos) origins {
	found := origins{}
	if last, ok := a.last[variable]; ok && last.statement.End() <= at && at < last.blockEnd {
		found.merge(a.of[variable].deeper(uncertain))
		found.merge(a.of[last.value])
	} else {
		found.merge(a.of[variable])
	}
	for origin, each := range found {
		if each.depth < uncertain {
			paths := slices.Concat(each.renewed, a.renewals.at(variable, at))
			slices.Sort(paths)
			found[origin] = tie{each.depth, slices.Compact(paths)}
		}
	}
	if isPackageLevel(variable) {
		found.add(variable, tie{})
	}
	return found
}

func (a *aliases) behindPart(part, whole ast.Expr, indirect bool) origins {
	found := a.behind(whole)
	switch part := part.(type) {
	case *ast.TypeAssertExpr:
		return found
	case *ast.SliceExpr:
		if !indirect {
			return a.addressOf(whole)
		}
		return found
	case *ast.SelectorExpr:
		found = found.field(fieldPath(a.Selections[part]))
	}
	if indirect {
		found = found.deeper(-1)
	}
	if field := a.named(part); field != nil {
		// A field is followed for all values of its type at once, so this value must bear it out.
		for origin := range found {
			if each, ok := a.of[field][origin]; ok {
				found.add(origin, each)
			}
		}
		// This leads to the flag's variable, whichever package declares that.
		if qualified(field) == "flag.Value" {
			found.add(field, tie{})
		}
	}
	return found
}

// keepsMemory reports whether a call's result may share its memory with that argument.
func (a *aliases) keepsMemory(call *ast.CallExpr, index int) bool {
	switch a.calleeName(call) {
	case "slices.Clip", "slices.Grow", "cmp.Or":
		return true
	case "append":
		// A slice with no room to spare is copied.
		switch first := ast.Unparen(call.Args[0]).(type) {
		case *ast.SliceExpr:
			return index == 0 && !first.Slice3
		case *ast.CallExpr:
			return index == 0 && a.calleeName(first) != "slices.Clip"
		}
		return index == 0
	}
	return a.Types[call.Fun].IsType()
}

func (a *aliases) behindCall(call *ast.CallExpr) origins {
	found := origins{}
	for index, argument := range call.Args {
		if a.keepsMemory(call, index) {
			found.merge(a.carried(argument))
		} else if index == 0 || a.calleeName(call) != "append" || holdsReference(elementOf(a.TypeOf(call))) {
			// append copies its further arguments' elements.
			found.merge(a.carried(argument).deeper(uncertain))
		}
	}
	if signature := a.signatureOf(call); signature != nil {
		for result := range signature.Results().Variables() {
			found.merge(a.of[result])
		}
	}
	return found
}

func (a *aliases) behindLiteral(literal *ast.CompositeLit) origins {
	depth := uncertain
	switch a.TypeOf(literal).Underlying().(type) {
	case *types.Array:
		depth = 0
	case *types.Slice, *types.Map:
		depth = 1
	}
	found := origins{}
	for index := range literal.Elts {
		_, element := a.element(literal, index)
		found.merge(a.carried(element).deeper(depth))
	}
	return found
}

// behind returns the variables whose data an expression may be part of. The caller must not change it.
func (a *aliases) behind(value ast.Expr) origins {
	value = ast.Unparen(value)
	found, ok := a.known[value]
	if ok {
		return found
	}
	if inner, indirect := a.operand(value); inner != nil {
		found = a.behindPart(value, inner, indirect)
	} else if variable := a.named(value); variable != nil {
		found = a.behindVariable(variable, value.Pos())
	}
	switch value := value.(type) {
	case *ast.UnaryExpr:
		if found = a.behind(value.X); value.Op == token.AND {
			found = a.addressOf(value.X)
		}
	case *ast.CompositeLit:
		found = a.behindLiteral(value)
	case *ast.CallExpr:
		found = a.behindCall(value)
	}
	a.known[value] = found
	return found
}

// element returns one value of a literal, and its field if the literal is a struct.
func (c checked) element(literal *ast.CompositeLit, index int) (field types.Object, value ast.Expr) {
	kind := c.TypeOf(literal).Underlying()
	if pointer, ok := kind.(*types.Pointer); ok {
		kind = pointer.Elem().Underlying()
	}
	structure, isStruct := kind.(*types.Struct)
	pair, isPair := literal.Elts[index].(*ast.KeyValueExpr)
	switch {
	case isStruct && isPair:
		return c.named(pair.Key), pair.Value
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

func (a *aliases) flow(into types.Object, from origins) {
	if into == nil || len(from) == 0 || !holdsReference(into.Type()) {
		return
	}
	if a.of[into] == nil {
		a.of[into] = origins{}
	}
	for origin, each := range from {
		if a.of[into].add(origin, each) {
			a.changed = true
		}
	}
}

// assign gives a reference to the nearest name in target. The names further in may hold it too.
func (a *aliases) assign(target ast.Expr, from origins) {
	for target != nil && len(from) > 0 {
		inner, indirect := a.operand(target)
		if object := a.named(target); object != nil {
			a.flow(object, from)
			// What is put into a variable's part outlasts its last plain assignment.
			if last, ok := a.last[object]; ok && target.Pos() >= last.statement.End() {
				a.flow(last.value, from)
			}
			from = from.deeper(uncertain)
		} else if _, isSlice := ast.Unparen(target).(*ast.SliceExpr); indirect && !isSlice {
			from = from.deeper(1)
		}
		target = inner
	}
}

// receiverOf returns the origins of what a method gets as its receiver.
func (a *aliases) receiverOf(method *ast.SelectorExpr, receiver *types.Var) origins {
	_, wantsPointer := receiver.Type().Underlying().(*types.Pointer)
	_, isPointer := a.TypeOf(method.X).Underlying().(*types.Pointer)
	if wantsPointer && !isPointer {
		return a.addressOf(method.X)
	}
	if isPointer && !wantsPointer {
		return a.behind(method.X).deeper(-1)
	}
	return a.behind(method.X)
}

func (a *aliases) noteLiteral(target, value ast.Expr) {
	if literal, ok := value.(*ast.FuncLit); ok && a.named(target) != nil && a.literals[a.named(target)] == nil {
		a.literals[a.named(target)], a.changed = literal, true
	}
}

func (a *aliases) pass(call *ast.CallExpr) {
	if a.calleeName(call) == "copy" && len(call.Args) == 2 && holdsReference(elementOf(a.TypeOf(call.Args[0]))) {
		a.assign(call.Args[0], a.carried(call.Args[1]).deeper(-1).deeper(1))
	}
	signature := a.signatureOf(call)
	if signature == nil {
		return
	}
	if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && signature.Recv() != nil {
		a.flow(signature.Recv(), a.receiverOf(method, signature.Recv()))
	}
	for index, argument := range call.Args {
		if count := signature.Params().Len(); count > 0 {
			a.flow(signature.Params().At(min(index, count-1)), a.carried(argument))
		}
	}
}

func (a *aliases) passBack(signature *types.Signature, body ast.Node) {
	ast.Inspect(body, func(node ast.Node) bool {
		if statement, ok := node.(*ast.ReturnStmt); ok {
			for index, result := range statement.Results {
				a.flow(signature.Results().At(index), a.carried(result))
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
				a.flow(last.value, from)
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
				a.assign(target, a.carried(node.X).deeper(-1))
			}
		}
	case *ast.TypeSwitchStmt:
		if statement, ok := node.Assign.(*ast.AssignStmt); ok {
			for _, clause := range node.Body.List {
				a.flow(a.Implicits[clause], a.behind(statement.Rhs[0]))
			}
		}
	case *ast.CompositeLit:
		for index := range node.Elts {
			field, element := a.element(node, index)
			a.flow(field, a.carried(element))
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
	a.literals, a.renewals = map[types.Object]*ast.FuncLit{}, c.renewalsIn(files)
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
