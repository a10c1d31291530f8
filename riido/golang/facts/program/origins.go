package main

import (
	"go/types"
	"slices"
	"strings"
)

// A tie says how a value leads to the data of a package-level variable.
type tie struct {
	// depth counts the references to other memory that come first. A pointer to a copy has one.
	depth int
	// renewed holds the paths of the fields that were given other values since the copy was made.
	renewed []string
}

// At this depth a value may be a deep copy, or belong to a neighbour in some container.
const uncertain = 4

// origins holds the package-level variables that a value may refer to.
type origins map[types.Object]tie

// add keeps the closer of two ties, and reports whether that is news.
func (found origins) add(variable types.Object, next tie) bool {
	old, isKnown := found[variable]
	if isKnown && next.depth == uncertain {
		return false
	}
	if isKnown && old.depth < uncertain {
		isLost := func(path string) bool { return !slices.Contains(next.renewed, path) }
		next = tie{min(old.depth, next.depth), slices.DeleteFunc(slices.Clone(old.renewed), isLost)}
	}
	found[variable] = next
	return !isKnown || next.depth != old.depth || len(next.renewed) != len(old.renewed)
}

func (found origins) merge(more origins) {
	for variable, each := range more {
		found.add(variable, each)
	}
}

// deeper puts references before each tie, or follows one if `by` is -1.
func (found origins) deeper(by int) origins {
	moved := origins{}
	for variable, each := range found {
		if each.depth < uncertain {
			each.depth = min(max(each.depth+by, 0), uncertain)
		}
		moved[variable] = each
	}
	return moved
}

// field returns the origins of the field at a path.
func (found origins) field(path string) origins {
	selected := origins{}
	for variable, whole := range found {
		part := tie{depth: whole.depth}
		for _, renewed := range whole.renewed {
			if strings.HasPrefix(path, renewed) {
				part.depth = uncertain
			} else if rest, ok := strings.CutPrefix(renewed, path); ok {
				part.renewed = append(part.renewed, rest)
			}
		}
		selected[variable] = part
	}
	return selected
}
