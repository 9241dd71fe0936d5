package results

import (
	"errors"

	"guardsmith/internal/fault"
	"guardsmith/internal/store"
)

// CanOmit reports whether err means only that one object is missing or damaged, so that
// a reader which does not need the object can skip it. It reports damage to OnDamage.
func (a Archive) CanOmit(err error) bool {
	damaged := errors.Is(err, store.ErrDamaged)
	if damaged && a.OnDamage != nil {
		a.OnDamage(err)
	}
	return damaged || errors.Is(err, store.ErrNotFound)
}

// Required turns store.ErrNotFound into a fault that asks for a repair. Use it for an
// object that a run has stored and needs, since a retry will not bring that back.
func Required(err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return fault.New(fault.Blocked, "%w", err).
		WithFix("Run `guardsmith store check --repair`. " +
			"If the run still cannot go on, `guardsmith stop` it and start it again")
}
