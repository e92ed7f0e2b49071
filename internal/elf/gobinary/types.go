package gobinary

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
)

// The linker lists the types that have no name, such as *T, and keeps *T for as long as it keeps a T that has
// a name or methods. So a walk from the list, through all that each type is made of, meets every type that names code.

// A descriptor starts with these fields, whatever its kind.
const (
	flagsOffset     = 20
	kindOffset      = 23
	equalOffset     = 24
	pointerToOffset = 44
	commonSize      = 48

	kindMask    = 31
	hasUncommon = 1
)

// The sizes and fields of what may follow.
const (
	hasherOffset = commonSize + 3*wordSize
	// membersOffset is the slice of a struct's fields, or of an interface's methods.
	membersOffset       = commonSize + wordSize
	structFieldSize     = 3 * wordSize
	interfaceMethodSize = 8
	uncommonSize        = 16
	methodSize          = 16
	itabMethodsOffset   = 3 * wordSize

	// deadMethod stands for the offset of what the linker has dropped.
	deadMethod = 1<<32 - 1
)

// Types is all that the descriptors of types and the itabs say about code.
type Types struct {
	// Descriptors are the addresses of all of both.
	Descriptors map[addr.In]bool
	// Offsets are the places of the 32-bit offsets of methods, from the start of the text.
	Offsets []addr.In
	// Pointers are the places of the addresses of functions. One may be listed twice.
	Pointers []addr.In
	// FuncValue is a word that stands for a function of the runtime, and so lies among those of all other functions.
	FuncValue addr.In
}

type typeWalk struct {
	*Binary
	Types
	work []addr.In
	// listed is the size of all lists so far. They do not overlap, so it is less than the file's.
	listed uint64
}

// ReadTypes walks all types and itabs.
func (b *Binary) ReadTypes() (*Types, error) {
	w := &typeWalk{Binary: b, Types: Types{Descriptors: map[addr.In]bool{}}}
	if b.Layout.typeLinks != 0 {
		w.startFromLinks()
	} else if err := w.startFromRows(); err != nil {
		return nil, err
	}
	for len(w.work) > 0 {
		t := w.work[len(w.work)-1]
		w.work = w.work[:len(w.work)-1]
		if _, err := w.visit(t); err != nil {
			return nil, err
		}
	}
	if w.isOverlong() {
		return nil, errOverlong
	}
	return &w.Types, nil
}

func (w *typeWalk) startFromLinks() {
	types, itabs := w.Slice(w.Place(w.Layout.typeLinks), 4), w.Slice(w.Place(w.Layout.itabLinks), wordSize)
	for at := types.Start; at < types.End; at += 4 {
		w.add(w.Get(w.Layout.types) + addr.In(w.Number(at, 4)))
	}
	for at := itabs.Start; at < itabs.End; at += wordSize {
		w.visitItab(w.Pointer(at))
	}
}

func (w *typeWalk) startFromRows() error {
	base := w.Get(w.Layout.types)
	for t, end := base+wordSize, base+w.Get(w.Layout.typesSize); t < end; {
		w.Descriptors[t] = true
		next, err := w.visit(t)
		if err != nil {
			return err
		}
		t = addr.AlignUp(next, wordSize)
	}
	itabs := w.array(base+w.Get(w.Layout.itabsStart), uint64(w.Get(w.Layout.itabSize)), 1)
	for itab := itabs.Start; itab < itabs.End; {
		itab = w.visitItab(itab)
	}
	return nil
}

func (w *typeWalk) add(t addr.In) {
	if t != 0 && !w.Descriptors[t] {
		w.Descriptors[t] = true
		w.work = append(w.work, t)
	}
}

// visitItab returns its end. One that only says that a type lacks a method has a single zero in place of the methods.
func (w *typeWalk) visitItab(itab addr.In) (end addr.In) {
	face, first := w.Pointer(itab), itab+itabMethodsOffset
	if w.Pointer(first) == 0 || w.Descriptors[itab] || w.isOverlong() {
		return first + wordSize
	}
	w.Descriptors[itab] = true
	w.add(face)
	w.add(w.Pointer(itab + wordSize))
	count := w.Slice(face+membersOffset, interfaceMethodSize).Size() / interfaceMethodSize
	methods := w.array(first, count, wordSize)
	w.listed += methods.Size()
	for at := methods.Start; at < methods.End; at += wordSize {
		w.Pointers = append(w.Pointers, at)
	}
	return max(methods.End, first+wordSize)
}

// visit returns the end of a descriptor, with the lists that follow it.
func (w *typeWalk) visit(t addr.In) (end addr.In, err error) {
	kind := reflect.Kind(w.Number(t+kindOffset, 1) & kindMask)
	if kind == reflect.Invalid || kind > reflect.UnsafePointer {
		return 0, fmt.Errorf("the Go type at %s is of no known kind; the file is damaged", t)
	}
	if w.isOverlong() {
		return 0, errOverlong
	}
	size, typeCount := w.shapeOf(kind)
	for i := range typeCount {
		w.add(w.Pointer(t + commonSize + wordSize*i))
	}
	if offset := w.Number(t+pointerToOffset, 4); offset != 0 && offset != deadMethod {
		w.add(w.Get(w.Layout.types) + addr.In(offset))
	}
	w.addClosure(t + equalOffset)
	end = t + size
	if w.Number(t+flagsOffset, 1)&hasUncommon != 0 {
		end += uncommonSize + w.visitMethods(end)
	}
	end += w.visitKind(t, kind, size)
	w.listed += uint64(end - t - size)
	return end, nil
}

var errOverlong = errors.New("the Go types list more fields and methods than the file can hold; it is damaged")

func (w *typeWalk) isOverlong() bool { return w.listed > uint64(len(w.Data)) }

// shapeOf returns the size of a kind's descriptor, and how many types follow the common fields.
func (w *typeWalk) shapeOf(kind reflect.Kind) (size, types addr.In) {
	switch kind {
	case reflect.Array:
		return commonSize + 3*wordSize, 2
	case reflect.Chan:
		return commonSize + 2*wordSize, 1
	case reflect.Func:
		return commonSize + wordSize, 0
	case reflect.Pointer, reflect.Slice:
		return commonSize + wordSize, 1
	case reflect.Interface, reflect.Struct:
		return commonSize + 4*wordSize, 0
	case reflect.Map:
		return commonSize + w.mapWords()*wordSize, 3
	}
	return commonSize, 0
}

// mapWords is what a map adds to the common fields. That grew with the Swiss tables of Go 1.24, and again in 1.27.
func (w *typeWalk) mapWords() addr.In {
	switch {
	case w.Build.Release < 24 || strings.Contains(w.Build.Version, "noswissmap"):
		return 5
	case w.Build.Release < 27:
		return 8
	}
	return 11
}

// visitKind returns the size of the list that a kind has behind its descriptor.
func (w *typeWalk) visitKind(t addr.In, kind reflect.Kind, size addr.In) addr.In {
	var list addr.Range
	switch kind {
	case reflect.Pointer:
		w.FuncValue = cmp.Or(w.FuncValue, w.Pointer(t+equalOffset))
	case reflect.Map:
		w.addClosure(t + hasherOffset)
	case reflect.Interface:
		list = w.Slice(t+membersOffset, interfaceMethodSize)
	case reflect.Struct:
		list = w.Slice(t+membersOffset, structFieldSize)
		for field := list.Start; field < list.End; field += structFieldSize {
			w.add(w.Pointer(field + wordSize))
		}
	case reflect.Func:
		const variadic = 1 << 15
		if w.Number(t+flagsOffset, 1)&hasUncommon != 0 {
			size += uncommonSize
		}
		list = w.array(t+size, w.Number(t+commonSize, 2)+w.Number(t+commonSize+2, 2)&^variadic, wordSize)
		for parameter := list.Start; parameter < list.End; parameter += wordSize {
			w.add(w.Pointer(parameter))
		}
	}
	return addr.In(list.Size())
}

// addClosure takes a field that holds a func value, which is the address of a function's address.
func (w *typeWalk) addClosure(field addr.In) {
	if closure := w.Pointer(field); closure != 0 {
		w.Pointers = append(w.Pointers, closure)
	}
}

// visitMethods returns the size of the list. Each method has code for a call through an interface, and for a plain one.
func (w *typeWalk) visitMethods(uncommon addr.In) addr.In {
	methods := w.array(uncommon+addr.In(w.Number(uncommon+8, 4)), w.Number(uncommon+4, 2), methodSize)
	for method := methods.Start; method < methods.End; method += methodSize {
		for _, field := range [...]addr.In{method + 8, method + 12} {
			if w.Number(field, 4) != deadMethod {
				w.Offsets = append(w.Offsets, field)
			}
		}
	}
	return addr.In(methods.Size())
}
