package results

import (
	"errors"

	"guardsmith/internal/fault"
	"guardsmith/internal/store"
)

// CanOmit reports whether err means only that one object is missing or damaged. A
// reader that can do without the object then goes on, and OnDamage hears of any damage.
func (a Archive) CanOmit(err error) bool {
	damaged := errors.Is(err, store.ErrDamaged)
	if damaged && a.OnDamage != nil {
		a.OnDamage(err)
	}
	return damaged || errors.Is(err, store.ErrNotFound)
}

// Required is for reading an object that a run has stored and cannot do without. If it
// is gone, trying again will not help, so the error then names what will.
func Required(err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return fault.New(fault.Blocked, "%w", err).
		WithFix("Run `guardsmith store check --repair`. If the run still cannot go on, `guardsmith stop` it and start it again")
}
