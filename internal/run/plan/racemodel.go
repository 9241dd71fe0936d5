package plan

import (
	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// RaceVictim is the agent on the search's race model. It is zero where races run on the
// target, or there are none.
func (p Plan) RaceVictim() results.Victim {
	if !p.Races() {
		return results.Victim{}
	}
	return results.RaceVictimOf(p.target.ApplyTo(p.Config))
}

// HasRaceModel reports whether races run on another model than the target.
func (p Plan) HasRaceModel() bool { return p.RaceVictim() != results.Victim{} }

// RaceConfig is the config that races run under.
func (p Plan) RaceConfig() config.Config { return p.RaceVictim().ApplyTo(p.Config) }

// SearchWork returns the work of a search's job, given the plan's RaceVictim.
func SearchWork(job search.Job, raceVictim results.Victim) Work {
	work := Work{Job: job, Defense: config.DefenseGuard}
	if job.Purpose == search.PurposeRace {
		work.Victim = raceVictim
	}
	return work
}
