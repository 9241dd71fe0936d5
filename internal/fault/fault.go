// Package fault classes errors by what should happen next. The class decides
// between a retry, a wait for an operator and a refusal, and sets the exit code.
package fault

import (
	"errors"
	"fmt"
)

// Class says what an error calls for.
type Class string

const (
	// Passing faults, such as outages, are retried and leave no result. An error
	// without a class is taken to be one.
	Passing Class = "passing"
	// Blocked faults, such as a refused key or a spent quota, last until an
	// operator acts. Retrying them only wastes time.
	Blocked Class = "blocked"
	// Input faults are bad files, settings or machines, found before any spend.
	Input Class = "input"
)

// Error is a classed error that tells the user what to do about it.
type Error struct {
	Class Class
	// File and Line locate the cause, where it has a place.
	File string
	Line int
	// Fix is what the user should do, as a sentence without its full stop.
	Fix string
	Err error
}

// New formats a cause as fmt.Errorf does, and classes it.
func New(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Err: fmt.Errorf(format, args...)}
}

// Inputf is New for the commonest class.
func Inputf(format string, args ...any) *Error { return New(Input, format, args...) }

// At locates the cause. A line of 0 means the whole file.
func (e *Error) At(file string, line int) *Error {
	e.File, e.Line = file, line
	return e
}

// WithFix says what the user should do.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

// Error gives the place and the cause. FixOf gives the fix.
func (e *Error) Error() string {
	switch {
	case e.File != "" && e.Line > 0:
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
	case e.File != "":
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	default:
		return e.Err.Error()
	}
}

func (e *Error) Unwrap() error { return e.Err }

// ClassOf returns the class of the outermost classed error in err's chain.
func ClassOf(err error) Class {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.Class
	}
	return Passing
}

// FixOf returns the outermost fix in err's chain, or "".
func FixOf(err error) string {
	for {
		classed, ok := errors.AsType[*Error](err)
		if !ok {
			return ""
		}
		if classed.Fix != "" {
			return classed.Fix
		}
		err = classed.Err
	}
}
