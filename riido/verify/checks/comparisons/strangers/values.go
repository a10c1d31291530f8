package strangers

import (
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Each variant fills every leaf of a value. No sound comparison calls them all equal to one receiver.
// The mildest come first, since an honest method is spared all after the first that it tells apart.
var variants = []struct {
	number int64
	text   string
	length int
}{
	{0, "", 0},
	{1, "1", 1},
	{2, "v2.3.4", 2},
	{-3, "Stranger/one@example.com", 1},
	{0x2b5d6f7193a5c767, "10.20.30.40", 3},
}

// After this many parts, a value's references stay nil.
const partLimit = 5000

// A maker makes the strangers for one call, and notes how fully they differ.
type maker struct {
	method  *Method
	variant int
	parts   int
	limit   int
	// inside counts the references of each type that lead to the part being filled.
	inside map[reflect.Type]int
	// A gap is a part that is the same in every stranger, such as an interface with methods.
	differs, hasGap, hasMentionedGap bool
}

func (m *maker) value(kind reflect.Type, variant int) reflect.Value {
	m.variant, m.limit, m.inside = variant, m.parts+partLimit, map[reflect.Type]int{}
	return m.part(kind, "")
}

func (m *maker) part(kind reflect.Type, field string) reflect.Value {
	value := reflect.New(kind).Elem()
	m.fill(value, field)
	return value
}

func (m *maker) noteGap(field string) {
	m.hasGap = true
	if strings.Contains(m.method.Mentions, " "+field+" ") {
		m.hasMentionedGap = true
	}
}

// isDelicate reports whether made-up contents of such a struct could hang or crash the program.
func isDelicate(kind reflect.Type) bool {
	switch kind.PkgPath() {
	case "os", "reflect", "runtime", "sync", "testing", "time", "unique", "weak":
		return true
	}
	return strings.HasPrefix(kind.PkgPath(), "internal/")
}

func isLock(kind reflect.Type) bool {
	return kind.PkgPath() == "sync" && kind.Name() != "Map"
}

// fill sets a zero value, which the named field holds or leads to.
func (m *maker) fill(value reflect.Value, field string) {
	m.parts++
	chosen := variants[m.variant]
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(m.variant%2 == 1)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		value.SetInt(chosen.number)
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		value.SetUint(uint64(chosen.number))
	case reflect.Float32, reflect.Float64:
		value.SetFloat(float64(chosen.number))
	case reflect.Complex64, reflect.Complex128:
		value.SetComplex(complex(float64(chosen.number), float64(chosen.number)))
	case reflect.String:
		value.SetString(chosen.text)
	case reflect.Func:
		value.Set(reflect.MakeFunc(value.Type(), func([]reflect.Value) []reflect.Value { panic(newError()) }))
	case reflect.Chan:
		closed := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, value.Type().Elem()), 0)
		closed.Close()
		value.Set(closed)
	default:
		m.fillWhole(value, field)
		return
	}
	m.differs = true
}

func (m *maker) fillWhole(value reflect.Value, field string) {
	switch value.Kind() {
	case reflect.Struct:
		m.fillStruct(value, field)
	case reflect.Array:
		for index := 0; index < value.Len() && index < partLimit; index++ {
			m.fill(value.Index(index), field)
		}
	case reflect.Ptr, reflect.Slice, reflect.Map:
		m.fillReference(value, field)
	case reflect.Interface:
		m.fillInterface(value, field)
	default:
		m.noteGap(field)
	}
}

func (m *maker) fillInterface(value reflect.Value, field string) {
	switch {
	case value.Type().NumMethod() == 0:
		value.Set(m.part(reflect.TypeOf(""), field))
	case errorType.Implements(value.Type()):
		value.Set(reflect.ValueOf(&strangeError{variants[m.variant].text}))
		m.differs = true
	default:
		m.noteGap(field)
	}
}

func (m *maker) fillStruct(value reflect.Value, field string) {
	kind := value.Type()
	switch {
	case kind.ConvertibleTo(reflect.TypeOf(time.Time{})):
		// The variants differ in every unit, from the year to the nanosecond.
		step := m.variant
		moment := time.Date(1+700*step, time.Month(1+step), 1+step, step, step, step, step, time.UTC)
		value.Set(reflect.ValueOf(moment).Convert(kind))
		m.differs = true
	case isLock(kind):
	case isDelicate(kind):
		m.noteGap(field)
	default:
		for index := 0; index < kind.NumField(); index++ {
			// Go compares no blank field, and reflect sets no unexported one but through its address.
			if each := kind.Field(index); each.Name != "_" {
				m.fill(reflect.NewAt(each.Type, unsafe.Pointer(value.Field(index).UnsafeAddr())).Elem(), each.Name)
			}
		}
	}
}

func (m *maker) fillReference(value reflect.Value, field string) {
	kind, length := value.Type(), variants[m.variant].length
	if m.parts > m.limit {
		m.noteGap(field)
		return
	}
	// A recursive type is as deep as the variant's slices are long.
	if m.inside[kind] > length {
		m.differs = true
		return
	}
	m.inside[kind]++
	defer func() { m.inside[kind]-- }()
	switch kind.Kind() {
	case reflect.Ptr:
		value.Set(m.part(kind.Elem(), field).Addr())
		return
	case reflect.Slice:
		value.Set(reflect.MakeSlice(kind, length, length))
		for index := 0; index < length; index++ {
			m.fill(value.Index(index), field)
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(kind))
		if length > 0 {
			value.SetMapIndex(m.part(kind.Key(), field), m.part(kind.Elem(), field))
		}
	}
	m.differs = true
}
