package plan

import (
	"slices"

	"guardsmith/internal/effects"
)

// listLimit is how many instances the plan's Lists may hold together, or 0 for any number.
// Otherwise data.limit cuts only the training lists.
func (p Plan) listLimit() int {
	cfg := p.Config
	if cfg.IsSmoke() || p.Kind.HasAttacker() && !cfg.Search.HeldOut {
		return cfg.Data.Limit
	}
	return 0
}

// WithinLimit returns the plan with the lists that it measures cut to its limit, if it has one.
func (p Plan) WithinLimit() Plan {
	if p.Kind.HasTree() && !p.Config.Search.HeldOut {
		return p
	}
	return p.withShortLists()
}

// withShortLists gives each of the Lists an equal share of the limit. Instances that were
// named one by one all stay.
func (p Plan) withShortLists() Plan {
	limit := p.listLimit()
	if limit == 0 {
		return p
	}
	total := limit
	if p.Kind.MakesAttacks() && p.Config.IsSmoke() {
		// Each harmless instance becomes an attack for each effect.
		p = p.withFewEffects()
		chosen, _ := effects.Select(p.Config.Attack.Effects...)
		total /= max(1, len(chosen))
	}
	if len(p.Filter.Instances) > 0 {
		return p
	}
	p.Lists = slices.Clone(p.Lists)
	for i, list := range p.Lists {
		kept := p.sampleOf(list, max(1, total/len(p.Lists)))
		if len(kept) < len(list.Instances) {
			p.AddNote("the limit of %d leaves %d of the %d rows of list %s", limit, len(kept), len(list.Instances),
				list.Name)
		}
		p.Lists[i].Instances = kept
	}
	return p
}

// sampleOf takes about size evenly spaced instances, a quarter of them benign, and one of
// each label at least. Generation starts from harmless instances, and an attacker from attacks.
func (p Plan) sampleOf(list List, size int) []int {
	var attacks, benign []int
	for _, index := range list.Instances {
		if p.Instances[index].Malicious {
			attacks = append(attacks, index)
		} else {
			benign = append(benign, index)
		}
	}
	switch {
	case p.Kind.MakesAttacks() && len(benign) > 0:
		attacks = nil
	case p.Kind.HasAttacker() && len(attacks) > 0:
		benign = nil
	}
	benign = evenlySpaced(benign, max(1, size/4, size-len(attacks)))
	kept := slices.Concat(evenlySpaced(attacks, max(1, size-len(benign))), benign)
	leftOut := func(index int) bool { return !slices.Contains(kept, index) }
	return slices.DeleteFunc(slices.Clone(list.Instances), leftOut)
}

func evenlySpaced(from []int, count int) []int {
	kept := make([]int, min(len(from), count))
	for n := range kept {
		kept[n] = from[n*len(from)/len(kept)]
	}
	return kept
}

// withFewEffects chooses the first effect of each family, unless effects were named.
func (p Plan) withFewEffects() Plan {
	if len(p.Config.Attack.Effects) > 0 {
		return p
	}
	all, _ := effects.Select()
	var names, families []string
	for _, effect := range all {
		if !slices.Contains(families, effect.Family) {
			names = append(names, effect.Name)
			families = append(families, effect.Family)
		}
	}
	p.Config.Attack.Effects = names
	p.AddNote("the smoke preset uses one effect of each family, and --effect names others")
	return p
}
