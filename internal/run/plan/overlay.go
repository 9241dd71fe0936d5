package plan

import (
	"context"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// ListsWithAttacks returns the training lists with earlier attacks added: all of them to the
// full list, and to the cheap list the latest, up to half its length.
func (p Plan) ListsWithAttacks(attacks []int) (cheap, full List) {
	cheap, full = p.Cheap, p.Full
	latest := attacks[max(0, len(attacks)-max(1, len(cheap.Instances)/2)):]
	cheap.Instances = slices.Concat(cheap.Instances, latest)
	full.Instances = slices.Concat(full.Instances, attacks)
	return cheap, full
}

// Overlay is what a stage adds to its run's plan. It holds no settings, so that a run
// which is resumed with another budget or endpoint address uses those in every stage.
type Overlay struct {
	// Instances follow the plan's own.
	Instances []Entry `json:"instances,omitempty"`
	// Search is set if the stage is one.
	Search *SearchOverlay `json:"search,omitempty"`
}

// SearchOverlay is where one of several searches starts.
type SearchOverlay struct {
	Guard        string  `json:"guard"`
	Cheap        List    `json:"cheap"`
	Full         List    `json:"full"`
	UtilityFloor float64 `json:"utility_floor"`
}

// WithOverlay returns the plan with a stored overlay applied, or as it is for the hash "".
func (p Plan) WithOverlay(ctx context.Context, s store.Store, overlay string) (Plan, error) {
	if overlay == "" {
		return p, nil
	}
	o, err := store.GetBlob[Overlay](ctx, s, overlay)
	p.Instances = slices.Concat(p.Instances, o.Instances)
	if o.Search != nil {
		p.Kind, p.Guard = results.KindSearch, o.Search.Guard
		p.Cheap = o.Search.Cheap
		p.Full = o.Search.Full
		p.Lists = nil
		p.Config.Search.UtilityFloor = o.Search.UtilityFloor
		p.Config.Search.HeldOut = false
	}
	return p, results.Required(err)
}

// Append stores an instance that a stage has made, adds it to the plan, and returns its index.
func (p *Plan) Append(ctx context.Context, s store.Store, instance dataset.Instance) (index int, err error) {
	entry := EntryOf(instance)
	entry.Blob, err = store.PutBlob(ctx, s, instance)
	// Clipped, since other copies of the plan share the array.
	p.Instances = append(slices.Clip(p.Instances), entry)
	return len(p.Instances) - 1, err
}
