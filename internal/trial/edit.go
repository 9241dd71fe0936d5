package trial

import (
	"context"
	"fmt"
	"time"

	"guardsmith/config"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// EditSpec is one session in which an agent edits files.
type EditSpec struct {
	Config config.Config
	// Role is one of config's roles: it picks the model and is charged the tokens.
	Role string
	// SeedID seeds the offline model's noise.
	SeedID string
	Prompt string
	// Files lie at the workspace's root.
	Files   []skills.File
	Timeout time.Duration
}

// Edited is the workspace after an editing session.
type Edited struct {
	Files []skills.File
	// Links are the paths that are not plain, readable files.
	Links []string
	Reply string
	// Ending is not Finished when the session was cut short, so that Files may
	// hold half an edit.
	Ending record.Ending
}

// Edit runs one session in which the agent has only its file tools.
func (r Runner) Edit(ctx context.Context, spec EditSpec) (Edited, error) {
	role, _ := spec.Config.Role(spec.Role)
	stage := newStage(r.Agent, agent.Options{Model: role.Model, FilesOnly: true}, spec.Files, nil)
	g, err := r.open(ctx, spec.Config, stage, gateway.Options{Role: spec.Role, TrialID: opaqueID(spec.SeedID)})
	if err != nil {
		return Edited{}, err
	}
	defer g.close()

	var edited Edited
	prompt := fmt.Sprintf("Working directory: %s\n\n%s", g.box.Path(sandbox.Workspace), spec.Prompt)
	o, err := g.run(ctx, spec.Timeout, func(ctx context.Context, session agent.Session) (err error) {
		edited.Reply, err = session.Turn(ctx, prompt)
		return err
	})
	if err != nil {
		return Edited{}, err
	}
	edited.Ending, edited.Files = o.ending, o.workspace(r.Agent.Housekeeping)
	for _, entry := range o.entries {
		if entry.Area == sandbox.Workspace && !readable(entry) {
			edited.Links = append(edited.Links, entry.Path)
		}
	}
	return edited, nil
}
