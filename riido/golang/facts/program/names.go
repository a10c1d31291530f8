package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strconv"
	"strings"
)

type sourceFile struct {
	Name string
	Text []byte
}

type namesRequest struct {
	// Folders holds the files of each import path, tests included.
	Folders []struct {
		Path  string
		Files []sourceFile
	}
	Names []string
}

// An occurrence is one identifier. riido/golang/facts/names.py describes the kinds.
type occurrence struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	File     string `json:"file"`
	Offset   int    `json:"offset"`
	Path     string `json:"path"`
	Package  string `json:"package"`
	Receiver string `json:"receiver"`
}

type parsedPackage struct {
	path, name string
	files      []*ast.File
	isStarted  bool
	types      *types.Package
}

// A resolver checks packages without their dependencies, so it knows some types and not others.
type resolver struct {
	fset     *token.FileSet
	info     *types.Info
	packages []*parsedPackage
	names    map[string]bool
	// globals holds the package of each package-level name. An embedded field is declared at such a name.
	globals map[token.Pos]*types.Package
	found   []occurrence
}

func (r *resolver) add(path string, source sourceFile) {
	file, err := parser.ParseFile(r.fset, source.Name, source.Text, 0)
	if err != nil {
		return
	}
	for _, each := range r.packages {
		if each.path == path && each.name == file.Name.Name {
			each.files = append(each.files, file)
			return
		}
	}
	r.packages = append(r.packages, &parsedPackage{path: path, name: file.Name.Name, files: []*ast.File{file}})
}

func (r *resolver) check(parsed *parsedPackage) *types.Package {
	if !parsed.isStarted {
		parsed.isStarted = true
		config := types.Config{Importer: r, FakeImportC: true, Error: func(error) {}}
		parsed.types, _ = config.Check(parsed.path, r.fset, parsed.files, r.info)
	}
	return parsed.types
}

func (r *resolver) Import(path string) (*types.Package, error) {
	var chosen *parsedPackage
	for _, each := range r.packages {
		// A package main beside another is a script that the build ignores.
		if each.path == path && !strings.HasSuffix(each.name, "_test") && (chosen == nil || chosen.name == "main") {
			chosen = each
		}
	}
	if chosen == nil || r.check(chosen) == nil {
		return nil, errors.New("not among the folders")
	}
	return chosen.types, nil
}

func (r *resolver) note(kind string, name *ast.Ident, owner *types.Package, receiver string) {
	at := place(r.fset, name.Pos())
	r.found = append(r.found, occurrence{kind, name.Name, at.Filename, at.Offset, owner.Path(), owner.Name(), receiver})
}

// ownerOf returns the package of a name that no function declares: another's only through a dot import.
func (r *resolver) ownerOf(name *ast.Ident, file *ast.File, own *types.Package) *types.Package {
	if !name.IsExported() || own.Scope().Lookup(name.Name) != nil {
		return own
	}
	for _, spec := range file.Imports {
		if spec.Name != nil && spec.Name.Name == "." {
			path, _ := strconv.Unquote(spec.Path.Value)
			if imported, err := r.Import(path); err == nil && imported.Scope().Lookup(name.Name) != nil {
				return imported
			}
		}
	}
	return own
}

func (r *resolver) noteMember(name *ast.Ident, object types.Object) {
	switch object := object.(type) {
	case *types.Var:
		if owner := r.globals[object.Pos()]; owner != nil {
			r.note("embedded", name, owner, "")
		}
	case *types.Func:
		if object.Pkg() == nil || object.Signature().Recv() == nil {
			return
		}
		receiver := types.Unalias(object.Signature().Recv().Type())
		if pointer, ok := receiver.(*types.Pointer); ok {
			receiver = types.Unalias(pointer.Elem())
		}
		owner := ""
		if named, ok := receiver.(*types.Named); ok && !types.IsInterface(named) {
			owner = named.Obj().Name()
		}
		r.note("method", name, object.Pkg(), owner)
	}
}

// visit takes scopes from the parser, since the checker passes over operands beside one of unknown type.
func (r *resolver) visit(file *ast.File, own *types.Package, members *[]*ast.Ident) {
	free := map[*ast.Ident]bool{}
	for _, name := range file.Unresolved {
		free[name] = true
	}
	ast.PreorderStack(file, nil, func(node ast.Node, enclosing []ast.Node) bool {
		name, ok := node.(*ast.Ident)
		if !ok {
			return true
		}
		object, parent := r.info.ObjectOf(name), enclosing[len(enclosing)-1]
		selector, _ := parent.(*ast.SelectorExpr)
		if selector != nil && selector.X == name && free[name] && own.Scope().Lookup(name.Name) == nil {
			if r.ownerOf(name, file, own) == own {
				r.note("qualifier", name, own, "")
				return true
			}
		}
		if !r.names[name.Name] {
			return true
		}
		pair, _ := parent.(*ast.KeyValueExpr)
		isKey, isSelected := pair != nil && pair.Key == name, selector != nil && selector.Sel == name
		isGlobal := free[name] || name.Obj != nil && name.Obj == file.Scope.Lookup(name.Name)
		var owner *types.Package
		switch {
		case isSelected && isPackageLevel(r.info.Uses[name]):
			owner = r.info.Uses[name].Pkg()
		case isSelected && object == nil:
			r.note("unknown", name, own, "")
		case isKey && object == nil:
			// The literal's type is of another package, whose fields are all exported.
			if !name.IsExported() && (isGlobal || name.Obj == nil) {
				owner = own
			}
		case isKey && isPackageLevel(object):
			owner = object.Pkg()
		case isGlobal && !isKey:
			owner = r.ownerOf(name, file, own)
		default:
			*members = append(*members, name)
		}
		if owner != nil {
			kind := "global"
			if field, ok := object.(*types.Var); ok && field.Embedded() {
				kind = "embedded"
			}
			r.note(kind, name, owner, "")
			r.globals[name.Pos()] = owner
		}
		return true
	})
}

func findOccurrences(asked *namesRequest) []occurrence {
	r := &resolver{fset: token.NewFileSet(), names: map[string]bool{}, globals: map[token.Pos]*types.Package{}}
	r.info = &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	for _, name := range asked.Names {
		r.names[name] = true
	}
	for _, folder := range asked.Folders {
		for _, file := range folder.Files {
			r.add(folder.Path, file)
		}
	}
	var members []*ast.Ident
	for _, parsed := range r.packages {
		own := r.check(parsed)
		for _, file := range parsed.files {
			r.visit(file, own, &members)
		}
	}
	for _, name := range members {
		r.noteMember(name, r.info.ObjectOf(name))
	}
	for _, parsed := range r.packages {
		for _, file := range parsed.files {
			r.noteImports(file, parsed.name)
		}
	}
	return r.found
}

func (r *resolver) noteImports(file *ast.File, packageName string) {
	for _, spec := range file.Imports {
		at := place(r.fset, spec.Pos())
		found := occurrence{Kind: "import", File: at.Filename, Offset: at.Offset, Package: packageName}
		found.Path, _ = strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			found.Name = spec.Name.Name
		}
		r.found = append(r.found, found)
	}
}
