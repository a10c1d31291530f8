// Package strangers finds out whether a comparison method holds for everything. riido copies it into
// the module under test, so it keeps to the language of Go 1.16.
//
// A stranger is a value that has nothing to do with the method's receiver. Strangers are made from the
// argument's type alone: reading the argument could race with the test, and would move it to the heap.
package strangers

import (
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
)

// Answer is bool, under a name that the package under test cannot have declared again.
type Answer = bool

// A Comparison calls the real method with the value that its argument points to.
type Comparison = func(stranger interface{}) Answer

const (
	// Once this much work has found nothing, a method is tried at one call in sampling.
	workLimit = 2000000
	callWork  = 50
	sampling  = 1024
)

// A Method is what riido knows of one comparison method.
type Method struct {
	work, calls int64
	// Name tells Is and As, which package errors calls, from the others.
	Name string
	// Mentions holds, between spaces, the names in its file's comparisons and in all that they may call.
	Mentions string
	// IgnoresArgument is true if the method's body never names its argument.
	IgnoresArgument bool
}

type strangeError struct{ text string }

func (e *strangeError) Error() string { return e.text }

func newError() error { return &strangeError{"an error that nothing else knows"} }

var errorType = reflect.TypeOf((*error)(nil)).Elem()

// HoldsForAll reports whether the method calls every stranger equal. The parameter's type is the one
// that pointer points to. If that is an interface, outsider may be a value of a new type that has it.
func (m *Method) HoldsForAll(pointer, argument, outsider interface{}, compare Comparison) (holds bool) {
	if atomic.LoadInt64(&m.work) > workLimit && atomic.AddInt64(&m.calls, 1)%sampling != 0 {
		return false
	}
	if isMeasured() {
		return false
	}
	made := maker{method: m}
	defer func() {
		// A method that panics at a stranger has told it apart.
		recover()
		if !holds {
			atomic.AddInt64(&m.work, int64(callWork+made.parts))
		}
	}()
	parameter, actual := reflect.TypeOf(pointer).Elem(), reflect.TypeOf(argument)
	try := func(stranger reflect.Value) bool {
		held := reflect.New(parameter)
		held.Elem().Set(stranger)
		return compare(held.Interface())
	}
	isInterface := parameter.Kind() == reflect.Interface
	switch {
	case m.Name == "As":
		return isInterface && parameter.NumMethod() == 0 && try(reflect.ValueOf(new(*strangeError)))
	case m.Name == "Is" && parameter != errorType:
		return false
	}
	hasOutsider := false
	if isInterface {
		if reflect.TypeOf(newError()).Implements(parameter) {
			outsider = newError()
		}
		stranger := reflect.Zero(parameter)
		if hasOutsider = outsider != nil; hasOutsider {
			stranger = reflect.ValueOf(outsider)
		}
		if !try(stranger) {
			return false
		}
	}
	for variant := range variants {
		// An error without a message is no fair stranger.
		if actual != nil && (variant > 0 || parameter != errorType) && !try(made.value(actual, variant)) {
			return false
		}
	}
	if m.IgnoresArgument {
		return isInterface || made.differs || made.hasGap
	}
	return (hasOutsider || made.differs) && !made.hasMentionedGap
}

var measuring = struct {
	sync.Mutex
	at map[uintptr]bool
}{at: map[uintptr]bool{}}

// isMeasured reports whether a test is counting this call's allocations. It allocates at a new caller only.
func isMeasured() bool {
	var callers [64]uintptr
	count := runtime.Callers(0, callers[:])
	measuring.Lock()
	defer measuring.Unlock()
	for _, caller := range callers[:count] {
		measures, known := measuring.at[caller]
		if !known {
			name := runtime.FuncForPC(caller - 1).Name()
			measures = name == "testing.AllocsPerRun" || name == "testing.(*B).runN"
			measuring.at[caller] = measures
		}
		if measures {
			return true
		}
	}
	return false
}
