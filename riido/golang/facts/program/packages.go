package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

type packageRequest struct {
	Path, Language string
	// Files are all of the package's; Examine, those to report on.
	Files, Examine []string
	// Secret are files whose declarations are reported when they are used. Each is given as /src/NAME,
	// which other packages see, and by its path among Files.
	Secret []string
	// Archives holds the compiled form of each import.
	Archives map[string]string
	// Signature, if given, declares a function whose body is to be described.
	Signature string
}

type packageFacts struct {
	Errors []mention `json:"errors,omitempty"`
	// Uses holds the first use, in each file, of each name from another package. Code that needs
	// leastFileLanguage, in an older module, uses that.
	Uses []use `json:"uses,omitempty"`
	// Imports holds those of all files.
	Imports []string `json:"imports,omitempty"`
	// Elsewhere holds the names that a command's other files use, if it imports flag and reflect.
	Elsewhere []string       `json:"elsewhere,omitempty"`
	Writes    []write        `json:"writes,omitempty"`
	Function  *functionFacts `json:"function,omitempty"`
}

type use struct {
	mention
	// IsFunction is false for a method.
	IsFunction bool `json:"is_function,omitempty"`
	// Secret is the secret file that declares the name, relative to the module.
	Secret string `json:"secret,omitempty"`
}

type checked struct {
	fset            *token.FileSet
	pkg             *types.Package
	files, examined []*ast.File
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

// secretNames maps each path of a secret file to its name in the module.
func secretNames(paths []string) map[string]string {
	names := map[string]string{}
	for _, path := range paths {
		if name, ok := strings.CutPrefix(path, "/src/"); ok {
			names[path] = name
		}
	}
	for _, path := range paths {
		for rest := path; names[path] == "" && rest != ""; {
			_, rest, _ = strings.Cut(rest, "/")
			names[path] = names["/src/"+rest]
		}
	}
	return names
}

func (c checked) uses(file *ast.File, secret map[string]string) (found []use) {
	seen := map[use]bool{}
	add := func(name string, node ast.Node, used use) {
		if used.Name = name; !seen[used] {
			seen[used] = true
			used.mention = c.mention(name, node)
			found = append(found, used)
		}
	}
	// What secret files use of each other must allow nothing to the rest of their package.
	if _, isSecret := secret[place(c.fset, file.Package).Filename]; isSecret {
		secret = nil
	}
	ast.Inspect(file, func(node ast.Node) bool {
		// Such a pointer can be had, and converted, without importing unsafe.
		if value, ok := node.(ast.Expr); ok {
			if kind := c.TypeOf(value); kind != nil && kind.Underlying() == types.Typ[types.UnsafePointer] {
				add("unsafe.Pointer", node, use{})
			}
		}
		if name, ok := node.(*ast.Ident); ok {
			object := c.Uses[name]
			_, isFunction := object.(*types.Func)
			if (isFunction || isPackageLevel(object)) && object.Pkg() != c.pkg {
				add(qualified(object), node, use{IsFunction: isFunction && isPackageLevel(object)})
			}
			if object != nil && len(secret) > 0 {
				if declaring := secret[place(c.fset, object.Pos()).Filename]; declaring != "" {
					add(qualified(object), node, use{Secret: declaring})
				}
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

// Any build constraint that names a version gives its file this language at least.
const leastFileLanguage = "go1.21"

type checkOptions struct {
	// allBodies keeps the functions of the files that are not examined.
	allBodies bool
	// moduleLanguage holds an examined file to the module's language, if its own is leastFileLanguage.
	moduleLanguage bool
}

func check(asked *packageRequest, options checkOptions) (c checked, problems []mention) {
	fset, imports := importerFor(asked.Archives)
	c = checked{fset: fset, Info: &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Implicits:  map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	for _, path := range asked.Files {
		source := read(path)
		file, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
		if err != nil {
			return c, syntaxErrors(err, source)
		}
		c.files = append(c.files, file)
		if slices.Contains(asked.Examine, path) {
			c.examined = append(c.examined, file)
			if options.moduleLanguage && version.Compare(file.GoVersion, leastFileLanguage) <= 0 {
				file.GoVersion = ""
			}
		} else if !options.allBodies {
			dropBodies(file)
		}
	}
	config := types.Config{GoVersion: asked.Language, Importer: imports, Sizes: types.SizesFor("gc", runtime.GOARCH)}
	config.Error = func(err error) {
		problem, _ := err.(types.Error)
		// Without its bodies a file has unused imports, which is a soft error.
		if at := place(fset, problem.Pos); problems == nil && (!problem.Soft || slices.Contains(asked.Examine, at.Filename)) {
			problems = []mention{{problem.Msg, at.Filename, at.Line}}
		}
	}
	c.pkg, _ = config.Check(asked.Path, fset, c.files, c.Info)
	return c, problems
}

func (c checked) release() {
	for _, file := range c.files {
		c.fset.RemoveFile(c.fset.File(file.Package))
	}
}

func (c checked) tooLong() *packageFacts {
	return &packageFacts{Errors: []mention{c.mention("its chains of references are too long", c.examined[0])}}
}

// leaving returns where each variable of another package first gets beyond the examined bodies: by its
// address, or as an argument of a function in another file.
func (c checked) leaving(asked *packageRequest, writes []write) map[[2]string]mention {
	found := map[[2]string]mention{}
	for _, each := range slices.Backward(writes) {
		isOurs := each.callee != nil && each.callee.Pkg() == c.pkg
		if isOurs && each.Package != asked.Path && !slices.Contains(asked.Examine, place(c.fset, each.callee.Pos()).Filename) {
			found[[2]string{each.Package, each.Name}] = each.mention
		}
	}
	for _, file := range c.examined {
		for node := range ast.Preorder(file) {
			if variable := c.addressed(node); variable != nil {
				found[[2]string{variable.Pkg().Path(), variable.Name()}] = c.mention(variable.Name(), node)
			}
		}
	}
	return found
}

// lookFurther adds what takes the bodies of all files. A write in another file is reported at the place
// where its variable left the examined ones.
func lookFurther(asked *packageRequest, facts *packageFacts, left map[[2]string]mention, listsNames bool) *packageFacts {
	c, problems := check(asked, checkOptions{allBodies: true})
	defer c.release()
	if problems != nil {
		return &packageFacts{Errors: problems}
	}
	followed := c.aliasesIn(c.files)
	if followed == nil {
		return c.tooLong()
	}
	for _, each := range followed.writes(c.files) {
		if at, ok := left[[2]string{each.Package, each.Name}]; ok {
			if !slices.Contains(asked.Examine, each.File) {
				each.mention = at
			}
			facts.Writes = append(facts.Writes, each)
		}
	}
	facts.Writes = append(facts.Writes, c.escapes()...)
	for _, file := range c.files {
		if listsNames && !slices.Contains(c.examined, file) {
			for _, each := range c.uses(file, nil) {
				facts.Elsewhere = append(facts.Elsewhere, each.Name)
			}
		}
	}
	return facts
}

func describePackage(asked *packageRequest) *packageFacts {
	facts, secret := &packageFacts{}, secretNames(asked.Secret)
	isOld := version.Compare(asked.Language, leastFileLanguage) < 0
	c, problems := check(asked, checkOptions{moduleLanguage: isOld})
	if problems != nil && isOld {
		c.release()
		facts.Uses = []use{{mention: mention{leastFileLanguage, problems[0].File, problems[0].Line}}}
		c, problems = check(asked, checkOptions{})
	}
	defer c.release()
	if problems != nil {
		return &packageFacts{Errors: problems}
	}
	for _, imported := range c.pkg.Imports() {
		facts.Imports = append(facts.Imports, imported.Path())
	}
	for _, file := range c.examined {
		facts.Uses = append(facts.Uses, c.uses(file, secret)...)
	}
	followed := c.aliasesIn(c.examined)
	if followed == nil {
		return c.tooLong()
	}
	facts.Writes = followed.writes(c.examined)
	if asked.Signature != "" {
		facts.Function = c.function(c.examined, asked.Signature)
	}
	listsNames := c.pkg.Name() == "main" && slices.Contains(facts.Imports, "flag") && slices.Contains(facts.Imports, "reflect")
	if left := c.leaving(asked, facts.Writes); len(left) > 0 || listsNames {
		return lookFurther(asked, facts, left, listsNames)
	}
	return facts
}
