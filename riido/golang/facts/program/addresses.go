package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// addressed returns the variable of another package whose own memory a `&` expression points into.
func (c checked) addressed(node ast.Node) types.Object {
	if address, ok := node.(*ast.UnaryExpr); ok && address.Op == token.AND {
		if variable, _ := c.home(address.X); isPackageLevel(variable) && variable.Pkg() != c.pkg {
			return variable
		}
	}
	return nil
}

// A holder is a variable, a field or a function's result with the pointer in it, inside so many
// slices, arrays or maps.
type holder struct {
	identity   any
	containers int
}

// addresses follows a pointer to each of its uses. Whatever it does not know to be a read is an escape.
type addresses struct {
	checked
	parents map[ast.Node]ast.Node
	uses    map[any][]*ast.Ident
	// bodies holds the functions whose code is known, and resultOf the function of each of their results.
	bodies   map[types.Object]*types.Signature
	resultOf map[*types.Var]*types.Func
	seen     map[holder]bool
	// escapes holds the functions of other packages that get the pointer, and "" for any other way out.
	escapes []string
}

// identity joins fields, and methods, of one name: a conversion or an interface leads from one to another.
func identity(object types.Object) any {
	switch object := object.(type) {
	case *types.Var:
		if object.IsField() {
			return "field " + object.Name()
		}
	case *types.Func:
		if object.Signature().Recv() != nil {
			return "method " + object.Name()
		}
	}
	return object
}

func (a *addresses) escape(via string) {
	if !slices.Contains(a.escapes, via) {
		a.escapes = append(a.escapes, via)
	}
}

// outer returns an expression with its parentheses, and the node around them.
func (a *addresses) outer(value ast.Expr) (ast.Expr, ast.Node) {
	if parentheses, ok := a.parents[value].(*ast.ParenExpr); ok {
		return a.outer(parentheses)
	}
	return value, a.parents[value]
}

// isNew reports whether a holder has yet to be followed, and only once.
func (a *addresses) isNew(identity any, containers int) bool {
	wasSeen := a.seen[holder{identity, containers}]
	a.seen[holder{identity, containers}] = true
	return !wasSeen
}

// keep follows a value of that type into a variable or a field.
func (a *addresses) keep(object types.Object, kind types.Type, containers int) {
	variable, ok := object.(*types.Var)
	if !ok || !types.Identical(variable.Type().Underlying(), kind.Underlying()) || variable.Embedded() {
		a.escape("")
		return
	}
	if variable.Exported() && (variable.IsField() || isPackageLevel(variable)) {
		a.escape("")
		return
	}
	if !a.isNew([2]any{identity(variable), kind.Underlying().String()}, containers) {
		return
	}
	if variable.Kind() == types.ResultVar && !a.giveBack(variable, containers) {
		a.escape("")
	}
	for _, name := range a.uses[identity(variable)] {
		if types.Identical(a.Uses[name].Type().Underlying(), kind.Underlying()) {
			a.follow(a.naming(name), containers)
		} else if field := a.Uses[name].(*types.Var); field != field.Origin() || field == variable.Origin() {
			// Generic code sees the same field under another type.
			a.escape("")
		}
	}
}

// giveBack follows a result to the function's callers, and reports whether all of them are known.
func (a *addresses) giveBack(result *types.Var, containers int) bool {
	function, ok := a.resultOf[result]
	if !ok || function.Exported() {
		return false
	}
	results := slices.Collect(function.Signature().Results().Variables())
	for _, name := range a.uses[identity(function)] {
		callee, parent := a.outer(a.naming(name))
		call, ok := parent.(*ast.CallExpr)
		if !ok || call.Fun != callee {
			return false
		}
		if len(results) == 1 && types.Identical(a.TypeOf(call), result.Type()) {
			a.follow(call, containers)
			continue
		}
		statement, ok := a.parents[call].(*ast.AssignStmt)
		if !ok || len(statement.Rhs) != 1 || len(statement.Lhs) != len(results) {
			return false
		}
		if target := statement.Lhs[slices.Index(results, result)]; !isBlank(target) {
			a.keep(a.named(target), result.Type(), containers)
		}
	}
	return true
}

// signatureAround is that of the function in whose body a node is.
func (a *addresses) signatureAround(node ast.Node) *types.Signature {
	switch node := node.(type) {
	case *ast.FuncLit:
		return a.TypeOf(node).(*types.Signature)
	case *ast.FuncDecl:
		return a.Defs[node.Name].(*types.Func).Signature()
	}
	return a.signatureAround(a.parents[node])
}

// bodyOf returns the signature of the one body in this package that a call can run.
func (a *addresses) bodyOf(call *ast.CallExpr) *types.Signature {
	if literal, ok := ast.Unparen(call.Fun).(*ast.FuncLit); ok {
		return a.TypeOf(literal).(*types.Signature)
	}
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && a.Selections[selector] != nil {
		if a.Selections[selector].Kind() != types.MethodVal {
			return nil
		}
	}
	if function, ok := a.callee(call).(*types.Func); ok {
		return a.bodies[function.Origin()]
	}
	return a.bodies[a.named(call.Fun)]
}

func (a *addresses) pass(call *ast.CallExpr, value ast.Expr, containers int) {
	signature, index := a.bodyOf(call), slices.Index(call.Args, value)
	switch {
	case a.Types[call.Fun].IsType() && types.Identical(a.TypeOf(call).Underlying(), a.TypeOf(value).Underlying()):
		a.follow(call, containers)
	case signature == nil || index < 0:
		a.escape(a.calleeName(call))
	case signature.Variadic() && index >= signature.Params().Len()-1 && !call.Ellipsis.IsValid():
		a.keep(signature.Params().At(signature.Params().Len()-1), types.NewSlice(a.TypeOf(value)), containers+1)
	default:
		a.keep(signature.Params().At(index), a.TypeOf(value), containers)
	}
}

func (a *addresses) enclose(literal *ast.CompositeLit, entry ast.Expr, value ast.Expr, containers int) {
	field, element := a.element(literal, slices.Index(literal.Elts, entry))
	container, isContainer := a.TypeOf(literal).Underlying().(interface{ Elem() types.Type })
	switch {
	case field != nil && element == value:
		a.keep(field, a.TypeOf(value), containers)
	case field != nil:
		// This is the field's own name.
	case element == value && isContainer && types.Identical(container.Elem(), a.TypeOf(value)):
		a.follow(literal, containers+1)
	default:
		a.escape("")
	}
}

// follow looks at what is done with the pointer, or with a container of it.
func (a *addresses) follow(value ast.Expr, containers int) {
	value, parent := a.outer(value)
	kind := a.TypeOf(value)
	switch parent := parent.(type) {
	case *ast.BinaryExpr, *ast.ExprStmt, *ast.SwitchStmt, *ast.CaseClause:
	case *ast.StarExpr, *ast.SelectorExpr, *ast.IndexExpr, *ast.SliceExpr:
		if inner, _ := a.operand(parent.(ast.Expr)); inner != value {
			a.escape("")
		} else if _, isSlice := parent.(*ast.SliceExpr); isSlice {
			a.follow(parent.(ast.Expr), containers)
		} else if _, isIndex := parent.(*ast.IndexExpr); isIndex && containers > 0 {
			a.follow(parent.(ast.Expr), containers-1)
		} else if containers > 0 {
			a.escape("")
		} else {
			a.inspect(parent.(ast.Expr))
		}
	case *ast.AssignStmt:
		if index := slices.Index(parent.Rhs, value); index >= 0 && !isBlank(parent.Lhs[index]) {
			a.keep(a.named(parent.Lhs[index]), kind, containers)
		}
	case *ast.ValueSpec:
		if name := parent.Names[slices.Index(parent.Values, value)]; !isBlank(name) {
			a.keep(a.Defs[name], kind, containers)
		}
	case *ast.RangeStmt:
		if parent.X == value && containers > 0 && parent.Value != nil && !isBlank(parent.Value) {
			a.keep(a.named(parent.Value), kind.Underlying().(interface{ Elem() types.Type }).Elem(), containers-1)
		}
	case *ast.ReturnStmt:
		a.keep(a.signatureAround(parent).Results().At(slices.Index(parent.Results, value)), kind, containers)
	case *ast.CallExpr:
		a.pass(parent, value, containers)
	case *ast.KeyValueExpr:
		a.enclose(a.parents[parent].(*ast.CompositeLit), parent, value, containers)
	case *ast.CompositeLit:
		a.enclose(parent, value, value, containers)
	default:
		a.escape("")
	}
}

func isBlank(target ast.Expr) bool {
	name, ok := target.(*ast.Ident)
	return ok && name.Name == "_"
}

// inspect looks at what is done with a part of the variable's own memory, or with a method of it.
// The references that are read from there are left to `aliases`.
func (a *addresses) inspect(part ast.Expr) {
	if selector, ok := part.(*ast.SelectorExpr); ok && a.Selections[selector].Kind() == types.MethodVal {
		method := a.Selections[selector].Obj().(*types.Func).Origin()
		receiver := method.Signature().Recv()
		if _, isPointer := types.Unalias(receiver.Type()).(*types.Pointer); isPointer && a.bodies[method] != nil {
			a.keep(receiver, receiver.Type(), 0)
		} else if isPointer {
			a.escape(qualified(method))
		}
		return
	}
	part, parent := a.outer(part)
	switch parent := parent.(type) {
	case *ast.AssignStmt:
		if slices.Contains(parent.Lhs, part) {
			a.escape("")
		}
	case *ast.RangeStmt:
		if parent.X != part {
			a.escape("")
		}
	case *ast.IncDecStmt:
		a.escape("")
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			a.follow(parent, 0)
		}
	case *ast.SelectorExpr, *ast.IndexExpr, *ast.SliceExpr:
		inner, indirect := a.operand(parent.(ast.Expr))
		if _, isSlice := parent.(*ast.SliceExpr); inner == part && !indirect && isSlice {
			a.follow(parent.(ast.Expr), 0)
		} else if inner == part && !indirect {
			a.inspect(parent.(ast.Expr))
		}
	}
}

// naming returns a name with the package or value that it is selected from.
func (a *addresses) naming(name *ast.Ident) ast.Expr {
	if selector, ok := a.parents[name].(*ast.SelectorExpr); ok && selector.Sel == name {
		return selector
	}
	return name
}

func (a *addresses) index(node ast.Node, enclosing []ast.Node) bool {
	if len(enclosing) > 0 {
		a.parents[node] = enclosing[len(enclosing)-1]
	}
	switch node := node.(type) {
	case *ast.Ident:
		if object := a.Uses[node]; object != nil && object.Pkg() == a.pkg {
			a.uses[identity(object)] = append(a.uses[identity(object)], node)
		}
	case *ast.FuncDecl:
		if function, ok := a.Defs[node.Name].(*types.Func); ok && node.Body != nil {
			a.bodies[function] = function.Signature()
			for result := range function.Signature().Results().Variables() {
				a.resultOf[result] = function
			}
		}
	}
	return true
}

// noteClosure knows the body of a variable that is declared as a function literal, and only ever called.
func (a *addresses) noteClosure(node ast.Node) bool {
	statement, ok := node.(*ast.AssignStmt)
	if !ok || statement.Tok != token.DEFINE || len(statement.Rhs) != 1 {
		return true
	}
	variable := a.Defs[statement.Lhs[0].(*ast.Ident)]
	isNotCalled := func(name *ast.Ident) bool {
		call, ok := a.parents[name].(*ast.CallExpr)
		return !ok || call.Fun != name
	}
	if literal, ok := statement.Rhs[0].(*ast.FuncLit); ok && variable != nil && !slices.ContainsFunc(a.uses[variable], isNotCalled) {
		a.bodies[variable] = a.TypeOf(literal).(*types.Signature)
	}
	return true
}

// escapes returns a write for each way in which an address in the examined files may be written through.
func (c checked) escapes() (found []write) {
	a := &addresses{checked: c, parents: map[ast.Node]ast.Node{}, uses: map[any][]*ast.Ident{}}
	a.bodies, a.resultOf = map[types.Object]*types.Signature{}, map[*types.Var]*types.Func{}
	for _, file := range c.files {
		ast.PreorderStack(file, nil, a.index)
	}
	for _, file := range c.files {
		ast.Inspect(file, a.noteClosure)
	}
	// What one address of a variable has reached need not be followed for the next.
	seen := map[types.Object]map[holder]bool{}
	for _, file := range c.examined {
		for node := range ast.Preorder(file) {
			variable := c.addressed(node)
			if variable == nil {
				continue
			}
			if seen[variable] == nil {
				seen[variable] = map[holder]bool{}
			}
			a.seen, a.escapes = seen[variable], nil
			a.follow(node.(ast.Expr), 0)
			for _, via := range a.escapes {
				found = append(found, write{mention: c.mention(variable.Name(), node), Package: variable.Pkg().Path(), Via: via, Escapes: true})
			}
		}
	}
	return found
}
