package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// Each use of a variable looks at all of its assignments. With more than this, none counts as a renewal.
const mostAssignments = 200

// An assignment gives a variable, or the field of it at a path, a value for the rest of a block.
type assignment struct {
	path     string
	from, to token.Pos
	function ast.Node
}

// renewals knows where a field of a copy no longer has the original's value.
type renewals struct {
	checked
	assignments map[types.Object][]assignment
	// jumps holds the functions with a goto, in which the order of the text proves nothing.
	jumps map[ast.Node]bool
	// A variable that is pointed to may be overwritten by any `*p = value` of its type.
	pointedTo   map[types.Object]bool
	overwritten map[string]bool
}

// fieldPath spells a selection by the fields' numbers, so that a promoted field has one spelling.
func fieldPath(selection *types.Selection) (path string) {
	for _, index := range selection.Index() {
		path += strconv.Itoa(index) + "."
	}
	return path
}

// rootAndPath splits a chain of fields. The root is nil for any other expression.
func (c checked) rootAndPath(value ast.Expr) (root types.Object, path string) {
	switch value := ast.Unparen(value).(type) {
	case *ast.Ident:
		return c.named(value), ""
	case *ast.StarExpr:
		return c.rootAndPath(value.X)
	case *ast.SelectorExpr:
		if selection := c.Selections[value]; selection != nil {
			root, path = c.rootAndPath(value.X)
			return root, path + fieldPath(selection)
		}
	}
	return nil, ""
}

func innermostFunction(enclosing []ast.Node) ast.Node {
	for _, node := range slices.Backward(enclosing) {
		switch node.(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			return node
		}
	}
	return nil
}

func (r *renewals) noteTargets(from token.Pos, enclosing []ast.Node, targets ...ast.Expr) {
	block := enclosing[len(enclosing)-1]
	to := block.End()
	// The last clause of a for statement runs after the body that follows it.
	if _, isLoop := block.(*ast.ForStmt); isLoop {
		to = from
	}
	for _, target := range targets {
		if name, ok := target.(*ast.Ident); ok && r.Defs[name] != nil {
			continue
		}
		if _, ok := ast.Unparen(target).(*ast.StarExpr); ok {
			r.overwritten[r.TypeOf(target).Underlying().String()] = true
		}
		if root, path := r.rootAndPath(target); root != nil && holdsReference(r.TypeOf(target)) {
			r.assignments[root] = append(r.assignments[root], assignment{path, from, to, innermostFunction(enclosing)})
		}
	}
}

func (r *renewals) note(node ast.Node, enclosing []ast.Node) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		r.noteTargets(node.End(), enclosing, node.Lhs...)
	case *ast.RangeStmt:
		r.noteTargets(node.Body.Pos(), append(slices.Clip(enclosing), node), node.Key, node.Value)
	case *ast.BranchStmt:
		if node.Tok == token.GOTO {
			r.jumps[innermostFunction(enclosing)] = true
		}
	case *ast.UnaryExpr:
		if root, _ := r.rootAndPath(node.X); node.Op == token.AND {
			r.pointedTo[root] = true
		}
	}
	return true
}

// at returns the paths of the variable's fields that have surely been assigned to at a place.
func (r *renewals) at(variable types.Object, place token.Pos) (paths []string) {
	all := r.assignments[variable]
	if len(all) > mostAssignments || r.pointedTo[variable] && r.overwritten[variable.Type().Underlying().String()] {
		return nil
	}
	for _, renewal := range all {
		undoes := func(other assignment) bool {
			mayFollow := other.function != renewal.function || renewal.from <= other.from && other.from <= renewal.to
			return mayFollow && other.path != renewal.path && strings.HasPrefix(renewal.path, other.path)
		}
		isInForce := renewal.from <= place && place < renewal.to && !r.jumps[renewal.function]
		if isInForce && renewal.path != "" && !slices.ContainsFunc(all, undoes) {
			paths = append(paths, renewal.path)
		}
	}
	return paths
}

func (c checked) renewalsIn(files []*ast.File) *renewals {
	r := &renewals{c, map[types.Object][]assignment{}, map[ast.Node]bool{}, map[types.Object]bool{}, map[string]bool{}}
	for _, file := range files {
		ast.PreorderStack(file, nil, r.note)
	}
	return r
}
