package fault

import "fmt"

// List is several faults that one check found. It has the class and the fix of the first, and is never empty.
type List []*Error

// Error gives the first cause, and counts the others.
func (l List) Error() string {
	if len(l) == 1 {
		return l[0].Error()
	}
	return fmt.Sprintf("%v (1 of %d problems; `guardsmith doctor` lists them)", l[0], len(l))
}

func (l List) Unwrap() error { return l[0] }
