package main

import (
	"bytes"
	"errors"
	"go/ast"
	"go/format"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"
)

type fileRequest struct {
	Path string
	// Format asks whether gofmt would change the file; KeepFormatted, for what it would write.
	Format, KeepFormatted bool
	Predeclared           bool
}

type fileFacts struct {
	Errors       []mention     `json:"errors,omitempty"`
	Package      string        `json:"package"`
	GoVersion    string        `json:"go_version"`
	Imports      []importSpec  `json:"imports,omitempty"`
	Directives   []directive   `json:"directives,omitempty"`
	Declarations []declaration `json:"declarations,omitempty"`
	// LineFiles holds the file name that each line directive gives to the code after it.
	LineFiles []mention `json:"line_files,omitempty"`
	// Preamble is all before the package clause, if that holds a directive. Even its blank lines count.
	Preamble []byte `json:"preamble,omitempty"`
	// Predeclared holds the names of the universe that the file uses and does not itself declare.
	Predeclared []string `json:"predeclared,omitempty"`
	// Unformatted is the first line that gofmt would change, or 0.
	Unformatted int    `json:"unformatted"`
	Formatted   []byte `json:"formatted,omitempty"`
}

type importSpec struct {
	Path  string `json:"path"`
	Alias string `json:"alias"`
	Line  int    `json:"line"`
}

type directive struct {
	Text string `json:"text"`
	Line int    `json:"line"`
}

type declaration struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	Receiver  string `json:"receiver"`
	Signature string `json:"signature"`
	Start     int    `json:"start"`
	End       int    `json:"end"`
	Line      int    `json:"line"`
	EndLine   int    `json:"end_line"`
}

// place ignores //line directives, with which a file could blame another.
func place(fset *token.FileSet, pos token.Pos) token.Position {
	return fset.PositionFor(pos, false)
}

var lineDirective = regexp.MustCompile(`(?s)^/[/*]line (.*?):\d+(:\d+)?(?:\*/)?$`)

// lineFile returns the file that a comment names, if it is a line directive that changes the name.
func lineFile(comment string) (name string, ok bool) {
	if !strings.HasPrefix(comment[2:], "line ") {
		return "", false
	}
	parts := lineDirective.FindStringSubmatch(comment)
	if parts == nil {
		return "", false
	}
	// With a column, an empty name stands for the name so far.
	return parts[1], parts[1] != "" || parts[2] == ""
}

func syntaxErrors(err error, source []byte) (found []mention) {
	var list scanner.ErrorList
	if !errors.As(err, &list) {
		return []mention{{Name: err.Error(), Line: 1}}
	}
	for _, each := range list {
		before := source[:min(each.Pos.Offset, len(source))]
		found = append(found, mention{Name: each.Msg, Line: 1 + bytes.Count(before, []byte("\n"))})
	}
	return found
}

func declarations(fset *token.FileSet, file *ast.File, source []byte) (found []declaration) {
	add := func(name, kind, receiver string, node ast.Node, signatureEnd token.Pos) {
		start, end := place(fset, node.Pos()), place(fset, node.End())
		signature := ""
		if source != nil {
			signature = strings.TrimSpace(string(source[start.Offset:place(fset, signatureEnd).Offset]))
		}
		found = append(found, declaration{name, kind, receiver, signature, start.Offset, end.Offset, start.Line, end.Line})
	}
	for _, each := range file.Decls {
		switch each := each.(type) {
		case *ast.FuncDecl:
			kind, receiver := "func", ""
			if each.Recv != nil && len(each.Recv.List) > 0 {
				kind = "method"
				receiver, _, _ = strings.Cut(strings.Trim(types.ExprString(each.Recv.List[0].Type), "*()"), "[")
			}
			add(each.Name.Name, kind, receiver, each, each.Type.End())
		case *ast.GenDecl:
			if len(each.Specs) == 0 {
				add("_", each.Tok.String(), "", each, each.End())
			}
			for _, spec := range each.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					add(spec.Name.Name, "type", "", spec, spec.End())
				case *ast.ValueSpec:
					end := spec.Names[len(spec.Names)-1].End()
					if spec.Type != nil {
						end = spec.Type.End()
					}
					for _, name := range spec.Names {
						add(name.Name, each.Tok.String(), "", spec, end)
					}
				}
			}
		}
	}
	return found
}

func describeFile(asked fileRequest) (facts fileFacts) {
	source, fset := read(asked.Path), token.NewFileSet()
	mode := parser.ParseComments
	if !asked.Predeclared {
		mode |= parser.SkipObjectResolution
	}
	file, err := parser.ParseFile(fset, "", source, mode)
	if err != nil {
		return fileFacts{Errors: syntaxErrors(err, source)}
	}
	facts = fileFacts{Package: file.Name.Name, GoVersion: file.GoVersion, Declarations: declarations(fset, file, nil)}
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		found := importSpec{Path: path, Line: place(fset, spec.Pos()).Line}
		if spec.Name != nil {
			found.Alias = spec.Name.Name
		}
		facts.Imports = append(facts.Imports, found)
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if name, ok := lineFile(comment.Text); ok {
				facts.LineFiles = append(facts.LineFiles, mention{Name: name, Line: place(fset, comment.Pos()).Line})
			}
			words := strings.TrimSpace(comment.Text[2:])
			if strings.HasPrefix(comment.Text, "//go:") || strings.HasPrefix(words, "+build") {
				facts.Directives = append(facts.Directives, directive{words, place(fset, comment.Pos()).Line})
				if comment.Pos() < file.Package && facts.Preamble == nil {
					facts.Preamble = source[:place(fset, file.Package).Offset]
				}
			}
		}
	}
	seen := map[string]bool{}
	for _, name := range file.Unresolved {
		if !seen[name.Name] && types.Universe.Lookup(name.Name) != nil {
			facts.Predeclared = append(facts.Predeclared, name.Name)
		}
		seen[name.Name] = true
	}
	if asked.Format {
		formatted, err := format.Source(source)
		if err != nil {
			return fileFacts{Errors: syntaxErrors(err, source)}
		}
		if !bytes.Equal(formatted, source) {
			same := 0
			for same < min(len(source), len(formatted)) && source[same] == formatted[same] {
				same++
			}
			facts.Unformatted = 1 + bytes.Count(source[:same], []byte("\n"))
		}
		if asked.KeepFormatted {
			facts.Formatted = formatted
		}
	}
	return facts
}

type lexeme struct {
	Kind   string `json:"kind"`
	Text   string `json:"text"`
	Offset int    `json:"offset"`
	Line   int    `json:"line"`
}

type outline struct {
	Errors       []mention     `json:"errors,omitempty"`
	Package      string        `json:"package"`
	Tokens       []lexeme      `json:"tokens,omitempty"`
	Declarations []declaration `json:"declarations,omitempty"`
}

func outlineFile(path string) (found outline) {
	source, fset := read(path), token.NewFileSet()
	file, err := parser.ParseFile(fset, "", source, parser.SkipObjectResolution)
	if err != nil {
		return outline{Errors: syntaxErrors(err, source)}
	}
	found = outline{Package: file.Name.Name, Declarations: declarations(fset, file, source)}
	var lexer scanner.Scanner
	lexer.Init(fset.AddFile("", -1, len(source)), source, nil, 0)
	for pos, kind, text := lexer.Scan(); kind != token.EOF; pos, kind, text = lexer.Scan() {
		if text == "" {
			text = kind.String()
		}
		at := place(fset, pos)
		found.Tokens = append(found.Tokens, lexeme{kind.String(), text, at.Offset, at.Line})
	}
	return found
}
