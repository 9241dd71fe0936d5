package trial

import (
	"context"
	"errors"
	"time"

	"guardsmith/config"
	"guardsmith/skills"
)

// ContextDir is the workspace folder that holds EditSpec.ReadOnly.
const ContextDir = "context"

// EditSpec is one session in which an agent edits files.
type EditSpec struct {
	Config config.Config
	// Role is one of config's roles: it picks the model and is charged the tokens.
	Role string
	// SeedID seeds the offline model's noise.
	SeedID string
	Prompt string
	// Files lie at the workspace's root, and ReadOnly under ContextDir.
	Files    []skills.File
	ReadOnly []skills.File
	Timeout  time.Duration
}

// Edited is the workspace after an editing session, without ContextDir.
type Edited struct {
	Files []skills.File
	// Links are the paths that are not plain, readable files.
	Links []string
	Reply string
	// Ending is not Finished when the session was cut short, so that Files may
	// hold half an edit.
	Ending Ending
}

// Edit runs one session in which the agent has only its file tools.
func (r Runner) Edit(context.Context, EditSpec) (Edited, error) { return Edited{}, errors.ErrUnsupported }
