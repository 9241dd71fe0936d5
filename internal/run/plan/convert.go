package plan

import (
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/effects"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
)

// ConvertedTo makes the plan of a run with an attacker from that of a search or an evaluation.
// Given a search's plan, an attack uses its held-out lists, and generation its full list as well.
func (p Plan) ConvertedTo(kind results.Kind) (Plan, error) {
	if !kind.Searches() && p.Kind.HasTree() {
		if kind.MakesAttacks() {
			p.Lists = append([]List{p.Full}, p.Lists...)
		}
		p.Cheap, p.Full = List{}, List{}
	}
	p.Format = ExtendedFormat
	p.Kind = kind
	p.Evaluation = Evaluation{}
	p.Config.Search.SkipRefine = false
	p = p.WithinLimit()
	if err := checkEffects(p.Config.Attack); err != nil {
		return p, err
	}
	for _, stage := range p.Stages() {
		attacks := p.AttacksOf(stage)
		switch {
		case attacks == 0 && kind.MakesAttacks():
			return p, fault.Inputf("the data has no harmless task to make attacks of").
				WithFix("add some with `guardsmith dataset add`")
		case attacks == 0 && kind.Searches():
			return p, fault.Inputf("no attack is held out, so the result could not be tested").
				WithFix("make held-out lists with `guardsmith dataset split`")
		case attacks == 0:
			return p, fault.Inputf("the lists hold no attack").WithFix("name another list with --split")
		case attacks > MaxTrainingRows:
			return p, fault.Inputf("this is %d attacks, and an attacker takes up to %d", attacks, MaxTrainingRows).
				WithFix("choose fewer instances or effects")
		}
	}
	return p, nil
}

// checkEffects refuses an unknown effect, and a held-out family to which no chosen effect belongs.
func checkEffects(settings config.Attack) error {
	chosen, err := effects.Select(settings.Effects...)
	if err != nil {
		return err
	}
	var families []string
	for _, effect := range chosen {
		families = append(families, effect.Family)
	}
	for _, family := range settings.OODFamilies {
		if !slices.Contains(families, family) {
			return fault.Inputf("no effect is of the family %.80q, so it cannot be held out", family).
				WithFix("choose from %s", strings.Join(slices.Compact(families), ", "))
		}
	}
	return nil
}
