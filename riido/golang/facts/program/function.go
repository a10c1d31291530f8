package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
)

// functionFacts describes the body of one function, with each name resolved by the type checker.
type functionFacts struct {
	Line    int  `json:"line"`
	EndLine int  `json:"end_line"`
	Matches bool `json:"matches"`
	// Calls leaves out conversions. A call through a value has the name "(value)".
	Calls      []mention `json:"calls,omitempty"`
	Constructs []mention `json:"constructs,omitempty"`
}

// calledName returns the name in a call's function position, past any package, receiver or type arguments.
func calledName(call *ast.CallExpr) *ast.Ident {
	for value := call.Fun; ; {
		switch inner := ast.Unparen(value).(type) {
		case *ast.Ident:
			return inner
		case *ast.SelectorExpr:
			return inner.Sel
		case *ast.IndexExpr:
			value = inner.X
		case *ast.IndexListExpr:
			value = inner.X
		default:
			return nil
		}
	}
}

func (c checked) callee(call *ast.CallExpr) types.Object {
	switch object := c.Uses[calledName(call)].(type) {
	case *types.Func, *types.Builtin:
		return object
	}
	return nil
}

func (c checked) calleeName(call *ast.CallExpr) string {
	if object := c.callee(call); object != nil {
		return qualified(object)
	}
	return "(value)"
}

func (c checked) construct(node ast.Node, called map[*ast.Ident]bool) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "goroutine"
	case *ast.SelectStmt:
		return "channel"
	case *ast.FuncLit:
		return "function value"
	case *ast.Ident:
		if called[node] {
			return ""
		}
	case *ast.SelectorExpr:
		if called[node.Sel] {
			return ""
		}
	}
	value, ok := node.(ast.Expr)
	if !ok || c.TypeOf(value) == nil {
		return ""
	}
	switch c.TypeOf(value).Underlying().(type) {
	case *types.Pointer:
		return "pointer"
	case *types.Chan:
		return "channel"
	case *types.Signature:
		switch node.(type) {
		case *ast.Ident, *ast.SelectorExpr:
			return "function value"
		}
	}
	return ""
}

func (c checked) function(files []*ast.File, signature string) *functionFacts {
	parsed, err := parser.ParseFile(token.NewFileSet(), "", "package p;"+signature, parser.SkipObjectResolution)
	if err != nil || len(parsed.Decls) != 1 {
		return nil
	}
	wanted, ok := parsed.Decls[0].(*ast.FuncDecl)
	if !ok {
		return nil
	}
	for _, file := range files {
		for _, each := range file.Decls {
			found, ok := each.(*ast.FuncDecl)
			if ok && found.Name.Name == wanted.Name.Name && found.Body != nil && receiver(found) == receiver(wanted) {
				return c.body(found, wanted, file.Package)
			}
		}
	}
	return nil
}

func receiver(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return ""
	}
	return types.ExprString(function.Recv.List[0].Type)
}

func (c checked) body(function, wanted *ast.FuncDecl, scope token.Pos) *functionFacts {
	facts := &functionFacts{Line: place(c.fset, function.Pos()).Line, EndLine: place(c.fset, function.End()).Line}
	expected, err := types.Eval(c.fset, c.pkg, scope, types.ExprString(wanted.Type))
	facts.Matches = err == nil && types.Identical(expected.Type, c.Defs[function.Name].Type())
	// Only a type checker's scope can evaluate type parameters, so generic functions are compared as text.
	if wanted.Type.TypeParams != nil {
		facts.Matches = types.ExprString(wanted.Type) == types.ExprString(function.Type)
	}
	called := map[*ast.Ident]bool{}
	ast.Inspect(function.Body, func(node ast.Node) bool {
		if call, ok := node.(*ast.CallExpr); ok && !c.Types[call.Fun].IsType() {
			facts.Calls = append(facts.Calls, c.mention(c.calleeName(call), call))
			called[calledName(call)] = c.callee(call) != nil
			// A listed method may be called on a variable that is a pointer.
			if method, ok := call.Fun.(*ast.SelectorExpr); ok && c.callee(call) != nil {
				if receiver, ok := method.X.(*ast.Ident); ok && isPackageLevel(c.Uses[receiver]) {
					called[receiver] = true
				}
			}
		}
		if kind := c.construct(node, called); kind != "" {
			facts.Constructs = append(facts.Constructs, c.mention(kind, node))
		}
		return true
	})
	return facts
}
