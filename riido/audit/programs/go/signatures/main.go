// Command signatures prints the types of an audit's functions, from the compiler's export data.
// It links no candidate, so none runs. Its arguments are a compiled package and variables of it.
package main

import (
	"encoding/json"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
)

// A node refers to other types by their place in the table, since a type may contain itself.
type node struct {
	Name    string         `json:"name"`
	Kind    string         `json:"kind"`
	Length  int64          `json:"length"`
	Parts   []int          `json:"parts,omitempty"`
	Results []int          `json:"results,omitempty"`
	Fields  map[string]int `json:"fields,omitempty"`
}

var (
	table  []*node
	places = map[types.Type]int{}
)

// isOpaqueText agrees with the driver's function of that name.
func isOpaqueText(t types.Type, fields *types.Struct) bool {
	for i := range fields.NumFields() {
		if fields.Field(i).Exported() {
			return false
		}
	}
	methods := types.NewMethodSet(types.NewPointer(t))
	return methods.Lookup(nil, "MarshalText") != nil && methods.Lookup(nil, "UnmarshalText") != nil
}

func describeAll(tuple *types.Tuple) (found []int) {
	for i := range tuple.Len() {
		found = append(found, describe(tuple.At(i).Type()))
	}
	return found
}

func describe(t types.Type) int {
	if place, seen := places[t]; seen {
		return place
	}
	n := &node{Name: types.TypeString(t, (*types.Package).Name), Kind: "opaque"}
	places[t], table = len(table), append(table, n)
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Kind() != types.UnsafePointer {
			n.Kind = types.Typ[u.Kind()].Name()
		}
	case *types.Slice:
		n.Kind, n.Parts = "slice", []int{describe(u.Elem())}
	case *types.Array:
		n.Kind, n.Parts, n.Length = "array", []int{describe(u.Elem())}, u.Len()
	case *types.Pointer:
		n.Kind, n.Parts = "pointer", []int{describe(u.Elem())}
	case *types.Map:
		n.Kind, n.Parts = "map", []int{describe(u.Key()), describe(u.Elem())}
	case *types.Signature:
		n.Kind, n.Parts, n.Results = "func", describeAll(u.Params()), describeAll(u.Results())
	case *types.Interface:
		if n.Kind = "interface"; u.Empty() {
			n.Kind = "any"
		} else if types.Identical(u, types.Universe.Lookup("error").Type().Underlying()) {
			n.Kind = "error"
		}
	case *types.Struct:
		if n.Kind = "text"; !isOpaqueText(t, u) {
			n.Kind, n.Fields = "struct", map[string]int{}
			for i := range u.NumFields() {
				if field := u.Field(i); field.Name() != "_" {
					n.Fields[field.Name()] = describe(field.Type())
				}
			}
		}
	}
	return places[t]
}

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	open := func(string) (io.ReadCloser, error) { return os.Open(os.Args[1]) }
	scope := check(importer.ForCompiler(token.NewFileSet(), "gc", open).Import("main")).Scope()
	var roots []int
	for _, name := range os.Args[2:] {
		roots = append(roots, describe(scope.Lookup(name).Type()))
	}
	os.Stdout.Write(check(json.Marshal(map[string]any{"types": table, "roots": roots})))
}
