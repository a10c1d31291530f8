//go:build go1.21

package driver

import (
	"encoding"
	"math"
	"reflect"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

const (
	mostBytes = 1 << 20
	mostDepth = 64
	hexDigits = "0123456789abcdef"
)

// A stop is thrown for a result that cannot be written down.
type stop string

type textual interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

var textualType = reflect.TypeOf((*textual)(nil)).Elem()

// isOpaqueText holds for the likes of time.Time and big.Int, whose fields mean nothing to a caller.
func isOpaqueText(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || !reflect.PointerTo(t).Implements(textualType) {
		return false
	}
	for i := 0; i < t.NumField(); i++ {
		if t.Field(i).IsExported() {
			return false
		}
	}
	return true
}

// field reaches unexported fields too.
func field(v reflect.Value, i int) reflect.Value {
	return reflect.NewAt(v.Field(i).Type(), unsafe.Pointer(v.Field(i).UnsafeAddr())).Elem()
}

// An encoder writes canonical JSON: byte for byte what riido writes for an equal expected value.
type encoder struct{ out []byte }

func (e *encoder) write(s string) {
	if e.out = append(e.out, s...); len(e.out) > mostBytes {
		panic(stop("result_too_large"))
	}
}

func (e *encoder) list(length int, item func(int)) {
	e.write("[")
	for i := 0; i < length; i++ {
		if i > 0 {
			e.write(",")
		}
		item(i)
	}
	e.write("]")
}

func (e *encoder) text(s string) {
	if len(s) > mostBytes {
		panic(stop("result_too_large"))
	}
	if !utf8.ValidString(s) {
		e.write(`{"hex":"`)
		for _, c := range []byte(s) {
			e.out = append(e.out, hexDigits[c>>4], hexDigits[c&15])
		}
		e.write(`"}`)
		return
	}
	e.write(`"`)
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			e.out = append(e.out, c)
		} else if at := strings.IndexByte("\"\\\b\f\n\r\t", c); at >= 0 {
			e.out = append(e.out, '\\', `"\bfnrt`[at])
		} else {
			e.out = append(e.out, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	e.write(`"`)
}

// float writes the shortest text that reads back the same, laid out as Python's repr does.
func (e *encoder) float(f float64) {
	text := strconv.FormatFloat(f, 'e', -1, 64)
	if size := math.Abs(f); size == 0 || size >= 1e-4 && size < 1e16 {
		if text = strconv.FormatFloat(f, 'f', -1, 64); !strings.Contains(text, ".") {
			text += ".0"
		}
	}
	e.write(`{"float":"` + strings.ToLower(strings.TrimPrefix(text, "+")) + `"}`)
}

func (e *encoder) value(v reflect.Value, depth int) {
	if depth++; depth > mostDepth {
		panic(stop("result_too_large"))
	}
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		if v.IsNil() {
			e.write("null")
			return
		}
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.write(strconv.FormatBool(v.Bool()))
	case v.CanInt():
		e.write(strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		e.write(strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		e.float(v.Float())
	case v.CanComplex():
		parts := [2]float64{real(v.Complex()), imag(v.Complex())}
		e.list(2, func(i int) { e.float(parts[i]) })
	case kind == reflect.String:
		e.text(v.String())
	case kind == reflect.Slice || kind == reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			e.text(string(addressable(v).Bytes()))
		} else {
			e.list(v.Len(), func(i int) { e.value(v.Index(i), depth) })
		}
	case kind == reflect.Map:
		e.pairs(v, depth)
	case kind == reflect.Struct:
		e.structure(addressable(v), depth)
	case kind == reflect.Pointer:
		e.write(`{"pointer":`)
		e.value(v.Elem(), depth)
		e.write("}")
	case kind == reflect.Interface:
		e.dynamic(v.Elem(), depth)
	default:
		e.write(`{"opaque":"` + kind.String() + `"}`)
	}
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (e *encoder) pairs(v reflect.Value, depth int) {
	var pairs []string
	start := len(e.out)
	for entry := v.MapRange(); entry.Next(); {
		at, pair := len(e.out), [2]reflect.Value{entry.Key(), entry.Value()}
		e.list(2, func(i int) { e.value(pair[i], depth) })
		pairs = append(pairs, string(e.out[at:]))
	}
	sort.Strings(pairs)
	e.out = e.out[:start]
	e.write(`{"map":[` + strings.Join(pairs, ",") + "]}")
}

func (e *encoder) structure(v reflect.Value, depth int) {
	t := v.Type()
	if isOpaqueText(t) {
		text, err := v.Addr().Interface().(textual).MarshalText()
		if err != nil {
			panic(err)
		}
		e.text(string(text))
		return
	}
	var order []int
	for i := 0; i < t.NumField(); i++ {
		if t.Field(i).Name != "_" {
			order = append(order, i)
		}
	}
	sort.Slice(order, func(a, b int) bool { return t.Field(order[a]).Name < t.Field(order[b]).Name })
	e.write(`{"struct":{`)
	for n, i := range order {
		if n > 0 {
			e.write(",")
		}
		e.write(`"` + t.Field(i).Name + `":`)
		e.value(field(v, i), depth)
	}
	e.write("}}")
}

// dynamic writes what an interface holds, and names its type unless the value's form implies it.
func (e *encoder) dynamic(v reflect.Value, depth int) {
	implied := false
	switch held := v.Interface().(type) {
	case error:
		var message string
		e.write(`{"error":`)
		if _, ok := attempt(func() { message = held.Error() }); ok {
			e.text(message)
		} else {
			e.write("null") // Most often a nil pointer, which is not a nil error.
		}
		e.write("}")
		return
	case bool, int, float64, string:
		implied = true
	case []any, map[string]any:
		implied = !v.IsNil()
	}
	if implied {
		e.value(v, depth)
		return
	}
	e.write(`{"type":`)
	e.text(v.Type().String())
	e.write(`,"value":`)
	e.value(v, depth)
	e.write("}")
}
