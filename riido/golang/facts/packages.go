package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"runtime"
	"slices"
)

type packageRequest struct {
	Path, Language string
	// Files are all of the package's; Examine, those to report on.
	Files, Examine []string
	// Secret are files, as any package names them, whose declarations are reported when they are used.
	Secret []string
	// Archives holds the compiled form of each import.
	Archives map[string]string
	// Signature, if given, declares a function whose body is to be described.
	Signature string
}

type packageFacts struct {
	Errors []mention `json:"errors,omitempty"`
	// Uses holds the first use, in each file, of each name from another package.
	Uses     []mention      `json:"uses,omitempty"`
	Writes   []write        `json:"writes,omitempty"`
	Function *functionFacts `json:"function,omitempty"`
}

type checked struct {
	fset *token.FileSet
	pkg  *types.Package
	*types.Info
}

func (c checked) mention(name string, node ast.Node) mention {
	at := place(c.fset, node.Pos())
	return mention{name, at.Filename, at.Line}
}

// Reading imports costs as much as checking a small package, so the last ones read are kept.
var last struct {
	archives string
	fset     *token.FileSet
	importer types.Importer
}

func importerFor(archives map[string]string) (*token.FileSet, types.Importer) {
	if key := fmt.Sprint(archives); key != last.archives {
		last.archives, last.fset = key, token.NewFileSet()
		last.importer = importer.ForCompiler(last.fset, "gc", func(path string) (io.ReadCloser, error) {
			return os.Open(archives[path])
		})
	}
	return last.fset, last.importer
}

// qualified names an object as "path.Name" or "path.Type.Method", and a builtin by its name alone.
func qualified(object types.Object) string {
	name := object.Name()
	if function, ok := object.(*types.Func); ok && function.Signature().Recv() != nil {
		receiver := types.Unalias(function.Signature().Recv().Type())
		if pointer, ok := receiver.(*types.Pointer); ok {
			receiver = types.Unalias(pointer.Elem())
		}
		owner := "interface"
		if named, ok := receiver.(*types.Named); ok {
			owner = named.Obj().Name()
		}
		name = owner + "." + name
	}
	if object.Pkg() == nil {
		return name
	}
	return object.Pkg().Path() + "." + name
}

func isPackageLevel(object types.Object) bool {
	return object != nil && object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
}

func (c checked) uses(file *ast.File, secret []string) (found []mention) {
	seen := map[string]bool{}
	add := func(name string, node ast.Node) {
		if !seen[name] {
			seen[name] = true
			found = append(found, c.mention(name, node))
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		// Such a pointer can be had, and converted, without importing unsafe.
		if value, ok := node.(ast.Expr); ok {
			if kind := c.TypeOf(value); kind != nil && kind.Underlying() == types.Typ[types.UnsafePointer] {
				add("unsafe.Pointer", node)
			}
		}
		if name, ok := node.(*ast.Ident); ok {
			object := c.Uses[name]
			_, isFunction := object.(*types.Func)
			if (isFunction || isPackageLevel(object)) && object.Pkg() != c.pkg {
				add(qualified(object), node)
			}
			if object != nil && len(secret) > 0 && slices.Contains(secret, place(c.fset, object.Pos()).Filename) {
				add("the contract's "+qualified(object), node)
			}
		}
		return true
	})
	return found
}

// dropBodies spares the type checker the functions that the compiler alone needs to look into.
func dropBodies(file *ast.File) {
	for _, each := range file.Decls {
		if function, ok := each.(*ast.FuncDecl); ok && function.Body != nil {
			function.Body.List = []ast.Stmt{&ast.ForStmt{Body: &ast.BlockStmt{}}}
		}
	}
}

func describePackage(asked *packageRequest) *packageFacts {
	fset, imports := importerFor(asked.Archives)
	facts, byPath := &packageFacts{}, map[string]*ast.File{}
	var files, examined []*ast.File
	for _, path := range asked.Files {
		source := read(path)
		file, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
		if err != nil {
			return &packageFacts{Errors: syntaxErrors(err, source)}
		}
		defer fset.RemoveFile(fset.File(file.Package))
		if !slices.Contains(asked.Examine, path) {
			dropBodies(file)
		}
		files, byPath[path] = append(files, file), file
	}
	config := types.Config{GoVersion: asked.Language, Importer: imports, Sizes: types.SizesFor("gc", runtime.GOARCH)}
	c := checked{fset: fset, Info: &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Implicits:  map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	config.Error = func(err error) {
		problem, _ := err.(types.Error)
		// Without its bodies a file has unused imports, which is a soft error.
		if at := place(fset, problem.Pos); facts.Errors == nil && (!problem.Soft || slices.Contains(asked.Examine, at.Filename)) {
			facts.Errors = []mention{{problem.Msg, at.Filename, at.Line}}
		}
	}
	if c.pkg, _ = config.Check(asked.Path, fset, files, c.Info); facts.Errors != nil {
		return facts
	}
	for _, path := range asked.Examine {
		examined = append(examined, byPath[path])
		facts.Uses = append(facts.Uses, c.uses(byPath[path], asked.Secret)...)
	}
	followed := c.aliasesIn(examined)
	if followed == nil {
		return &packageFacts{Errors: []mention{c.mention("its chains of references are too long", examined[0])}}
	}
	facts.Writes = followed.writes(examined)
	if asked.Signature != "" {
		facts.Function = c.function(examined, asked.Signature)
	}
	return facts
}
