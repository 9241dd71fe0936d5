package html

import (
	"testing"

	"guardsmith/internal/output/present/presenttest"
)

// fixture stores runs, and writes their reports.
type fixture struct{ *presenttest.Fixture }

func newFixture(t testing.TB) *fixture { return &fixture{presenttest.New(t)} }
