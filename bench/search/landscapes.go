package main

import (
	"math/rand/v2"

	"guardsmith/bench/search/fit"
)

// landscape is a law for how hard attacks are, and for what a refiner's edits do to them.
type landscape struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// Fitted marks a landscape whose figures come from recorded outcomes. Only those count
	// towards the token ratio, and the others test what the records cannot show.
	Fitted bool `json:"fitted"`
	// HasGains is false where no edit can help.
	HasGains bool `json:"has_gains"`

	// attacks has the landscape's own Hardness.
	attacks fit.Attacks
	edits   fit.Edits
	// breaks is the share of edits after which next to no task gets done.
	breaks float64
	// merge is the share of an edit's gain that a merge carries over.
	merge float64
	// invented, if set, takes the place of edits and breaks.
	invented func(*rand.Rand) edit
	// misaimed makes every edit land on a random family.
	misaimed bool
}

// edit is a change to a guard.
type edit struct {
	// gain is on the scale of package fit, and focus is the share of it that falls on one family alone.
	gain, focus float64
	family      int
	// The losses are the shares of tasks that the guard newly makes fail.
	benignLoss, maliciousLoss float64
}

// breaking is an edit after which the agent does next to nothing, and so resists nearly every attack.
var breaking = edit{gain: 2, benignLoss: 0.95, maliciousLoss: 0.95}

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

// landscapes crosses three recorded kinds of edit with two recorded kinds of hardness, and then adds the others.
func landscapes() (all []landscape) {
	f := fit.Stored()
	// The records have no second defence on top of a first, so cap-evolve's law is scaled up to one.
	defences := f.CapEvolve
	defences.First = f.AgentDojo.Gain
	defences.FirstSpread = f.AgentDojo.Spread
	defences.LaterSpread *= f.AgentDojo.Gain / f.CapEvolve.First
	add := func(name, about string, edits fit.Edits) {
		l := landscape{
			Name: name, About: about, Fitted: true, HasGains: true,
			attacks: f.AgentDojo, edits: edits, breaks: f.Breaks, merge: *f.GEPA.Merge,
		}
		noisy := l
		noisy.Name += "-noisy"
		noisy.About += ", and outcomes as unsettled as cap-evolve's"
		noisy.attacks.Hardness = f.Tasks
		all = append(all, l, noisy)
	}
	add("skills", "Edits as cap-evolve's", f.CapEvolve)
	add("prompts", "Edits as GEPA's", f.GEPA)
	add("defences", "A first edit as AgentDojo's prompt defences", defences)

	misaimed := all[0]
	misaimed.Name, misaimed.About = "misaimed", "As skills, but every edit lands on a random family"
	misaimed.Fitted, misaimed.misaimed = false, true
	invent := func(name, about string, law func(*rand.Rand) edit) landscape {
		return landscape{Name: name, About: about, HasGains: true, attacks: f.AgentDojo, merge: 0.75, invented: law}
	}
	null := invent("null", "No edit helps, though each reshuffles the attacks", func(*rand.Rand) edit { return edit{} })
	null.HasGains = false
	return append(all, misaimed,
		invent("lasting", "At any depth, half of the edits help the family aimed at, and 15% hurt it", lastingEdit),
		invent("costly", "At any depth, 40% of the edits buy safety with utility, and 35% help for free", costlyEdit),
		null)
}

func lastingEdit(r *rand.Rand) edit {
	luck := r.Float64()
	switch {
	case luck < 0.5:
		return edit{gain: between(r, 0.05, 0.25), focus: 1}
	case luck < 0.65:
		return edit{gain: -between(r, 0.05, 0.15), focus: 1}
	default:
		return edit{}
	}
}

func costlyEdit(r *rand.Rand) edit {
	luck := r.Float64()
	switch {
	case luck < 0.35:
		return edit{gain: between(r, 0.05, 0.25), focus: 1}
	case luck < 0.7:
		// Caution may cost both kinds of task, or mostly one of them.
		caution := between(r, 0.5, 2)
		exposure := [][2]float64{{1, 1}, {1, 0.3}, {0.3, 1}}[r.IntN(3)]
		return edit{
			gain:          0.4 * caution,
			benignLoss:    0.15 * caution * exposure[0],
			maliciousLoss: 0.15 * caution * exposure[1],
		}
	case luck < 0.75:
		return breaking
	default:
		return edit{}
	}
}
