package usage

import (
	"context"
	"maps"
)

// Within returns a context for one piece of work, and a meter that counts only that piece. The
// context's own meter still counts it too. Without one, the piece's meter is nil.
func Within(ctx context.Context) (context.Context, *Meter) {
	whole := From(ctx)
	if whole == nil {
		return ctx, nil
	}
	piece := &Meter{whole: whole}
	return With(ctx, piece), piece
}

// NoteUse records that the work used a stored piece, and what that cost whoever paid for it.
func (m *Meter) NoteUse(key string, cost Spend) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pieces == nil {
		m.pieces = map[string]Spend{}
	}
	m.pieces[key] = cost
}

// Pieces returns what NoteUse was told.
func (m *Meter) Pieces() map[string]Spend {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.pieces)
}
