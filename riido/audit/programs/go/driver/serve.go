//go:build go1.21

// Package driver calls one function on listed inputs and reports what it got.
// It never sees an expected value.
package driver

import (
	"bufio"
	"os"
	"reflect"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// Restarting the timers costs more than most calls do, so calls that begin this close together share them.
const slack = time.Millisecond

// Never touched, so it takes no memory. It spares a small heap most of its collections.
var ballast []byte

// The collector would close these, and the runtime reports a crash on the second.
var replaced [2]os.File

// Serve takes a function's number, the descriptors of the inputs and of the answers, and the limits on
// processor and wall time in nanoseconds. It writes an empty line, and then a line for each input.
func Serve(functions ...any) {
	var settings [5]int
	for i := range settings {
		settings[i], _ = strconv.Atoi(os.Args[1+i])
	}
	function := reflect.ValueOf(functions[settings[0]])
	inputs := bufio.NewReaderSize(os.NewFile(uintptr(settings[1]), "inputs"), 1<<16)
	answers := os.NewFile(uintptr(settings[2]), "answers")
	// With Go's own 1 GB, an endless recursion would race the limits on time and memory.
	debug.SetMaxStack(128 << 20)
	// An endless loop that prints must spend its processor time, and not wait for a reader.
	null := must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	replaced = [2]os.File{*os.Stdout, *os.Stderr}
	*os.Stdout, *os.Stderr = *null, *null
	// Kernel timers, since one of Go's own would hide a deadlock.
	// Go lets no program catch or ignore signals 32 and 34.
	const monotonic, processorTime = 1, 2
	restartProcessor := newTimer(processorTime, 32, settings[3]+int(slack))
	restartWall := newTimer(monotonic, 34, settings[4]+int(slack))
	ballast = make([]byte, 8<<20)
	answer := &encoder{}
	var restarted time.Time
	for {
		// Each answer is written at once, so that a crash loses none but its own.
		if _, err := answers.Write(append(answer.out, '\n')); err != nil {
			os.Exit(1)
		}
		line, err := inputs.ReadString('\n')
		if err != nil {
			os.Exit(0)
		}
		if time.Since(restarted) > slack {
			restartProcessor()
			restartWall()
			restarted = time.Now()
		}
		observe(function, line, answer)
	}
}

func newTimer(clock uintptr, signal int32, nanoseconds int) (restart func()) {
	// glibc's posix_spawn leaves these signals ignored, and that is inherited. Zeros mean the default action.
	var action [4]uint64
	syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
	var id int32
	event := [16]int32{2: signal} // struct sigevent, with SIGEV_SIGNAL
	_, _, errno := syscall.RawSyscall(syscall.SYS_TIMER_CREATE, clock,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&id)))
	if errno != 0 {
		panic(errno)
	}
	once := [2]syscall.Timespec{1: syscall.NsecToTimespec(int64(nanoseconds))}
	return func() {
		syscall.RawSyscall6(syscall.SYS_TIMER_SETTIME, uintptr(id), 0, uintptr(unsafe.Pointer(&once)), 0, 0, 0)
	}
}

// attempt tells a panic from a return, even a panic with nil.
func attempt(work func()) (thrown any, returned bool) {
	defer func() { thrown = recover() }()
	work()
	return nil, true
}

func observe(function reflect.Value, line string, answer *encoder) {
	var arguments, results []reflect.Value
	answer.out = answer.out[:0]
	if _, ok := attempt(func() { arguments = decodeArguments(function.Type(), line) }); !ok {
		answer.write(`{"stopped":"input_refused"}`)
		return
	}
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	thrown, returned := attempt(func() { results = call(arguments) })
	problem, ok := attempt(func() {
		if returned {
			answer.write(`{"returns":`)
			answer.list(len(results), func(i int) { answer.value(results[i], 0) })
		} else {
			answer.write(`{"panics":`)
			answer.value(reflect.ValueOf(&thrown).Elem(), 0)
		}
		answer.write("}")
	})
	if ok {
		return
	}
	reason, known := problem.(stop)
	if !known {
		reason = "result_unreadable"
	}
	answer.out = append(answer.out[:0], `{"stopped":"`+reason+`"}`...)
}
