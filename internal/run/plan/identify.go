package plan

import (
	"cmp"
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// Identify sets the Content, Group and SameTaskAs of rows that were measured on the named list, or with ""
// on a search's training lists. Stored rows hold only an id, which is unique within
// a list but may mean another instance in the next.
func (p Plan) Identify(rows []metrics.Row, list string) {
	indexes := slices.Concat(p.Cheap.Instances, p.Full.Instances)
	named := slices.IndexFunc(p.Lists, func(l List) bool { return l.Name == list })
	if named >= 0 {
		indexes = p.Lists[named].Instances
	} else if list != "" {
		return
	}
	entries := map[string]Entry{}
	for _, index := range indexes {
		entries[p.Instances[index].ID] = p.Instances[index]
	}
	tasks := p.sameTasks()
	for i := range rows {
		tasks.identify(&rows[i], entries[rows[i].Instance])
	}
}

// sameTasks gives, for each task's id, the id of the first task that asks the same. An import or
// a hand-made list may hold one task under many ids.
type sameTasks map[string]string

func (p Plan) sameTasks() sameTasks {
	tasks, byRequest := sameTasks{}, map[string]string{}
	for _, entry := range p.Instances {
		tasks[entry.Task] = cmp.Or(tasks[entry.Task], byRequest[entry.Request], entry.Task)
		if entry.Request != "" && byRequest[entry.Request] == "" {
			byRequest[entry.Request] = tasks[entry.Task]
		}
	}
	return tasks
}

func (s sameTasks) identify(row *metrics.Row, entry Entry) {
	row.Content, row.Group, row.SameTaskAs = entry.TrialHash, entry.Group, s[entry.Task]
}

// ReadMeasurement returns a measurement's job with its rows identified, and the plan that
// holds their instances. For a try of an attacker, that includes the rewritten attacks.
func (p Plan) ReadMeasurement(
	ctx context.Context, archive results.Archive, runID string, m results.Measurement,
) (results.Job, Plan, error) {
	job, err := archive.Job(ctx, runID, m.Job)
	if err != nil || job.Purpose != PurposeTry {
		p.Identify(job.Rows, m.List)
		return job, p, err
	}
	// A try's measurement holds the name of its stage in GuardName.
	prepared, err := archive.Job(ctx, runID, Stage{Name: m.GuardName}.JobID(PurposeLures, job.Round))
	if err != nil {
		return job, p, err
	}
	p, err = p.WithOverlay(ctx, archive.Store, prepared.Step.Overlay)
	if err == nil {
		p.IdentifyTry(job.Rows, prepared.Step.Trials)
	}
	return job, p, err
}

// IdentifyTry is Identify for the rows of a try, which ran the instances with these indexes.
// They may come from several lists, so an id alone does not tell them apart.
func (p Plan) IdentifyTry(rows []metrics.Row, indexes []int) {
	tasks := p.sameTasks()
	// The rows are in the same order, but an unfinished try lacks some.
	for _, index := range indexes {
		entry := p.Instances[index]
		if len(rows) > 0 && rows[0].Instance == entry.ID && rows[0].Task == entry.Task &&
			rows[0].Skill == entry.Skill {
			tasks.identify(&rows[0], entry)
			rows = rows[1:]
		}
	}
}
