package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
)

// A fileMentions says which names each of a file's declarations mentions.
type fileMentions struct {
	// ClauseEnd is the offset after the package's name.
	ClauseEnd    int          `json:"clause_end"`
	Declarations []mentioning `json:"declarations,omitempty"`
}

// riido/golang/facts/mentions.py describes the fields.
type mentioning struct {
	Kind     string           `json:"kind"`
	Name     string           `json:"name"`
	Start    int              `json:"start"`
	End      int              `json:"end"`
	Mentions []string         `json:"mentions,omitempty"`
	Assigns  []string         `json:"assigns,omitempty"`
	Defined  string           `json:"defined,omitempty"`
	Method   *methodSignature `json:"method,omitempty"`
}

type methodSignature struct {
	Line       int               `json:"line"`
	NameOffset int               `json:"name_offset"`
	Receiver   methodParameter   `json:"receiver"`
	Parameters []methodParameter `json:"parameters,omitempty"`
	Results    []methodParameter `json:"results,omitempty"`
}

type methodParameter struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Base string `json:"base"`
}

type mentionReader struct {
	fset   *token.FileSet
	source []byte
}

func (m mentionReader) offset(pos token.Pos) int {
	return place(m.fset, pos).Offset
}

// baseName returns the name that an expression points to, indexes or instantiates, or "".
func baseName(value ast.Expr) string {
	switch value := ast.Unparen(value).(type) {
	case *ast.Ident:
		return value.Name
	case *ast.StarExpr:
		return baseName(value.X)
	case *ast.IndexExpr:
		return baseName(value.X)
	case *ast.IndexListExpr:
		return baseName(value.X)
	}
	return ""
}

func (m mentionReader) parameters(list *ast.FieldList) (found []methodParameter) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		written := string(m.source[m.offset(field.Type.Pos()):m.offset(field.Type.End())])
		if len(field.Names) == 0 {
			found = append(found, methodParameter{"_", written, baseName(field.Type)})
		}
		for _, name := range field.Names {
			found = append(found, methodParameter{name.Name, written, baseName(field.Type)})
		}
	}
	return found
}

func (m mentionReader) declared(kind, name string, whole, body ast.Node) mentioning {
	mentions, assigns := map[string]bool{}, map[string]bool{}
	noteTarget := func(target ast.Expr) {
		for {
			selector, ok := ast.Unparen(target).(*ast.SelectorExpr)
			if !ok {
				break
			}
			target = selector.X
		}
		assigns[baseName(target)] = true
	}
	for node := range ast.Preorder(body) {
		switch node := node.(type) {
		case *ast.Ident:
			mentions[node.Name] = true
		case *ast.AssignStmt:
			for _, target := range node.Lhs {
				if node.Tok != token.DEFINE {
					noteTarget(target)
				}
			}
		case *ast.IncDecStmt:
			noteTarget(node.X)
		case *ast.UnaryExpr:
			if node.Op == token.AND {
				noteTarget(node.X)
			}
		}
	}
	found := mentioning{Kind: kind, Name: name, Start: m.offset(whole.Pos()), End: m.offset(whole.End())}
	found.Mentions, found.Assigns = slices.Sorted(maps.Keys(mentions)), slices.Sorted(maps.Keys(assigns))
	return found
}

func (m mentionReader) function(function *ast.FuncDecl) mentioning {
	found := m.declared("func", function.Name.Name, function, function.Body)
	if receivers := m.parameters(function.Recv); len(receivers) == 1 {
		at := place(m.fset, function.Name.Pos())
		parameters, results := m.parameters(function.Type.Params), m.parameters(function.Type.Results)
		found.Method = &methodSignature{at.Line, at.Offset, receivers[0], parameters, results}
	}
	return found
}

func (m mentionReader) specified(keyword token.Token, spec ast.Spec) (found []mentioning) {
	switch spec := spec.(type) {
	case *ast.ImportSpec:
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		found = append(found, m.declared("import", name, spec, spec.Path))
	case *ast.TypeSpec:
		declared := m.declared("type", spec.Name.Name, spec, spec.Type)
		switch defined := ast.Unparen(spec.Type).(type) {
		case *ast.Ident:
			declared.Defined = defined.Name
		case *ast.InterfaceType:
			declared.Defined = "interface"
		}
		found = append(found, declared)
	case *ast.ValueSpec:
		// The first name stands for the others, so that a long list is not reported once for each.
		first := m.declared(keyword.String(), spec.Names[0].Name, spec, spec)
		found = append(found, first)
		for _, name := range spec.Names[1:] {
			found = append(found, m.declared(first.Kind, name.Name, name, spec.Names[0]))
		}
	}
	return found
}

// findMentions reports nothing of a file that does not parse.
func findMentions(source []byte) (found fileMentions) {
	m := mentionReader{token.NewFileSet(), source}
	file, err := parser.ParseFile(m.fset, "", source, parser.SkipObjectResolution)
	if err != nil {
		return found
	}
	found.ClauseEnd = m.offset(file.Name.End())
	for _, each := range file.Decls {
		switch each := each.(type) {
		case *ast.FuncDecl:
			if each.Body != nil {
				found.Declarations = append(found.Declarations, m.function(each))
			}
		case *ast.GenDecl:
			for _, spec := range each.Specs {
				found.Declarations = append(found.Declarations, m.specified(each.Tok, spec)...)
			}
		}
	}
	return found
}
