package refine

import (
	"context"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

const (
	// format is the version of a stored run.
	format = 1
	// revision changes whenever the code would give the refiner another session.
	// The prompt enters the key by itself.
	revision = 1
	maxReply = 8 << 10
)

// run is what one paid session of the refiner left, before any check.
type run struct {
	Format int           `json:"format"`
	Files  []skills.File `json:"files"`
	Links  []string      `json:"links,omitempty"`
	Reply  string        `json:"reply"`
	Ending record.Ending `json:"ending"`
	// Timeout is the limit under which the session timed out. It is 0 if it did not, or if the limit is unknown.
	Timeout config.Duration `json:"timeout,omitzero"`
	// Problem says why the model's last reply was no answer, such as a provider's filter.
	Problem metrics.Reason `json:"problem,omitempty"`
	// Detail holds the endpoint's or the agent's words on how the session ended.
	Detail string `json:"detail,omitzero"`
	// PromptFiltered says that a provider's filter stopped the session's first request.
	PromptFiltered bool `json:"prompt_filtered,omitzero"`
	// Adjustments is as in record.Record.
	Adjustments []string `json:"adjustments,omitzero"`
	// Spend is what the session cost. It is zero if that was not recorded.
	Spend usage.Spend `json:"spend,omitzero"`
	// fresh says that the session has just run, and did not come from the store.
	fresh bool
}

// run looks the session up, and pays for it only if it is not stored.
func (r Refiner) run(ctx context.Context, request Request, feedback feedback, number int) (run, error) {
	prompt := feedback.prompt(r.Config, request.Parent)
	sessionID := store.Key("refinement", request.Parent.Hash(), request.K, r.Config.RandomSeed, request.Attempt, number)
	key := r.key(sessionID, prompt)
	if prompts.Refiner.Own(r.Config) == "" {
		former := r.key(sessionID, formerPrompt(request, feedback, r.Config.Refiner.MaxRewrite))
		paid, err := r.Store.Has(ctx, former)
		if err != nil {
			return run{}, err
		}
		if paid {
			key = former
		}
	}

	fresh := false
	pay := func() (run, error) {
		fresh = true
		ctx, meter := usage.Within(ctx)
		paid, err := r.edit(ctx, sessionID, prompt, copies(request.Parent, feedback.Variants))
		paid.Spend, _ = meter.Read()
		if paid.Ending == record.Timeout {
			paid.Timeout = r.Config.Refiner.Timeout
		}
		return paid, err
	}
	stored, err := store.Once(ctx, r.Store, key, pay)
	// A stored session that timed out is not reused once the timeout has been raised.
	hadLessTime := func() bool { return stored.Ending == record.Timeout && stored.Timeout < r.Config.Refiner.Timeout }
	for err == nil && !fresh && hadLessTime() {
		key = "refinements/" + store.Key(key, "longer")
		stored, err = store.Once(ctx, r.Store, key, pay)
	}
	stored.fresh = fresh
	usage.From(ctx).NoteUse(key, stored.Spend)
	if err == nil && stored.Format > format {
		err = fault.New(fault.Blocked, "%s has format %d, which is newer than this program", key, stored.Format).
			WithFix("Upgrade Guardsmith")
	}
	return stored, err
}

func (r Refiner) key(sessionID, prompt string) string {
	role, server := r.Config.Role(config.RoleRefiner)
	agent, model := r.Config.Refiner.Agent, record.ModelKey(role, server)
	return "refinements/" + store.Key(sessionID, revision, prompt, agent.Name, agent.Version, server.Name(), model)
}

func copies(parent skills.Bundle, folders []string) []skills.File {
	var files []skills.File
	for _, folder := range folders {
		for _, file := range parent.Files {
			file.Path = folder + "/" + file.Path
			files = append(files, file)
		}
	}
	return files
}

// draft is one variant as the refiner left it.
type draft struct {
	files []skills.File
	links []string
	note  record.Note
	// cutShort is the ending of a run that stopped before this variant's note,
	// which is written last.
	cutShort record.Ending
}

func (r run) draft(name string) draft {
	var d draft
	if r.Problem != "" {
		d.cutShort = record.Ending(r.Problem)
	} else if r.Ending != record.Finished {
		d.cutShort = r.Ending
	}
	for _, file := range r.Files {
		// A note that was put inside the variant must not become part of the guard.
		inside := strings.TrimPrefix(file.Path, name+"/")
		if inside == "notes/"+name+".md" {
			d.note = parseNote(file.Data)
			d.cutShort = ""
		} else if inside != file.Path {
			file.Path = inside
			d.files = append(d.files, file)
		}
	}
	for _, link := range r.Links {
		if link == name || strings.HasPrefix(link, name+"/") {
			d.links = append(d.links, strings.TrimPrefix(link, name+"/"))
		}
	}
	return d
}
