package store

import "guardsmith/internal/fault"

// CheckFormat refuses something stored in a later format than the latest that this program reads.
func CheckFormat(what string, format, latest int) error {
	if format <= latest {
		return nil
	}
	return fault.Inputf("%s has format %d, and this Guardsmith reads up to %d", what, format, latest).
		WithFix("upgrade Guardsmith, on every worker too")
}
