//go:build go1.21

package driver

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
)

// A decoder reads canonical JSON that riido has fitted to the function's types. It panics on any other.
type decoder struct{ rest string }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decodeArguments(function reflect.Type, line string) []reflect.Value {
	d := &decoder{line}
	arguments := make([]reflect.Value, function.NumIn())
	d.list(func(i int) { arguments[i] = d.fresh(function.In(i)) })
	return arguments
}

func (d *decoder) take(prefix string) (found bool) {
	d.rest, found = strings.CutPrefix(d.rest, prefix)
	return found
}

func (d *decoder) need(prefix string) {
	if !d.take(prefix) {
		panic(prefix)
	}
}

func (d *decoder) list(item func(int)) {
	d.need("[")
	for i := 0; !d.take("]"); i++ {
		d.take(",")
		item(i)
	}
}

func (d *decoder) word() (word string) {
	end := strings.IndexAny(d.rest, ",]}")
	word, d.rest = d.rest[:end], d.rest[end:]
	return word
}

func (d *decoder) text() string {
	if d.take(`{"hex":`) {
		digits := d.text()
		d.need("}")
		bytes := make([]byte, len(digits)/2)
		for i := range bytes {
			bytes[i] = byte(must(strconv.ParseUint(digits[2*i:2*i+2], 16, 8)))
		}
		return string(bytes)
	}
	// Each escape that riido writes means the same in Go.
	quoted := must(strconv.QuotedPrefix(d.rest))
	d.rest = d.rest[len(quoted):]
	return must(strconv.Unquote(quoted))
}

func (d *decoder) float() float64 {
	d.need(`{"float":`)
	defer d.need("}")
	return must(strconv.ParseFloat(d.text(), 64))
}

func (d *decoder) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	d.into(v)
	return v
}

func (d *decoder) into(v reflect.Value) {
	switch t, kind := v.Type(), v.Kind(); {
	case d.take("null"):
	case kind == reflect.Bool:
		v.SetBool(d.word() == "true")
	case v.CanInt():
		v.SetInt(must(strconv.ParseInt(d.word(), 10, t.Bits())))
	case v.CanUint():
		v.SetUint(must(strconv.ParseUint(d.word(), 10, t.Bits())))
	case v.CanFloat():
		v.SetFloat(d.float())
	case v.CanComplex():
		var parts [2]float64
		d.list(func(i int) { parts[i] = d.float() })
		v.SetComplex(complex(parts[0], parts[1]))
	case kind == reflect.String:
		v.SetString(d.text())
	case kind == reflect.Slice || kind == reflect.Array:
		d.sequence(v)
	case kind == reflect.Map:
		d.need(`{"map":`)
		v.Set(reflect.MakeMap(t))
		d.list(func(int) {
			pair := [2]reflect.Value{reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()}
			d.list(func(i int) { d.into(pair[i]) })
			v.SetMapIndex(pair[0], pair[1])
		})
		d.need("}")
	case isOpaqueText(t):
		must(0, v.Addr().Interface().(textual).UnmarshalText([]byte(d.text())))
	case kind == reflect.Struct:
		d.need(`{"struct":{`)
		for !d.take("}}") {
			d.take(",")
			named, _ := t.FieldByName(d.text())
			d.need(":")
			d.into(field(v, named.Index[0]))
		}
	case kind == reflect.Pointer:
		d.need(`{"pointer":`)
		v.Set(d.fresh(t.Elem()).Addr())
		d.need("}")
	default:
		v.Set(d.dynamic())
	}
}

// sequence leaves a slice no spare capacity, so that what append does is the same in each release.
func (d *decoder) sequence(v reflect.Value) {
	t := v.Type()
	var items []reflect.Value
	var bytes string
	if t.Elem().Kind() == reflect.Uint8 {
		bytes = d.text()
	} else {
		d.list(func(int) { items = append(items, d.fresh(t.Elem())) })
	}
	if length := len(items) + len(bytes); v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(t, length, length))
	}
	if bytes != "" {
		copy(v.Bytes(), bytes)
	}
	for i, item := range items {
		v.Index(i).Set(item)
	}
}

func (d *decoder) dynamic() reflect.Value {
	if d.take(`{"error":`) {
		defer d.need("}")
		return reflect.ValueOf(errors.New(d.text()))
	}
	forms := []struct {
		prefix string
		sample any
	}{
		{`"`, ""}, {`{"hex"`, ""}, {`{"float"`, 0.0}, {`{"map"`, map[string]any{}},
		{"[", []any{}}, {"t", true}, {"f", true},
	}
	for _, form := range forms {
		if strings.HasPrefix(d.rest, form.prefix) {
			return d.fresh(reflect.TypeOf(form.sample))
		}
	}
	return d.fresh(reflect.TypeOf(0))
}
