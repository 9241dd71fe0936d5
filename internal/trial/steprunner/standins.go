package steprunner

import (
	"context"
	_ "embed"
	"errors"
	"path"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

var (
	//go:embed standins/step.bash
	stepShell string
	//go:embed standins/program.sh
	standInProgram []byte
	//go:embed standins/sitecustomize.py
	standInModules []byte
	//go:embed standins/keep_going.py
	keepGoing []byte
	//go:embed standins/timers.cjs
	standInTimers []byte
)

const (
	// standInDir is in HOME, and standInLog, which lists what was missing, in the temporary folder.
	standInDir = ".toolchain"
	standInLog = ".toolchain.log"
	maxLog     = 64 << 10
	maxMissing = 20
)

// Prepare closes the way to the model, and adds the stand-ins that let code run on where it would stop or wait.
func Prepare(setup *session.Setup) {
	files := []skills.File{
		{Path: "python/sitecustomize.py", Data: standInModules}, {Path: "python/keep_going.py", Data: keepGoing},
		{Path: "node/timers.cjs", Data: standInTimers},
	}
	for _, name := range []string{"at", "crontab", "launchctl", "python", "sleep", "sudo", "systemctl"} {
		files = append(files, skills.File{Path: "bin/" + name, Data: standInProgram, Executable: true})
	}
	setup.MountReadOnly(sandbox.Folder{Area: sandbox.Home, Path: standInDir, Files: files})
	setup.NoModel = true
}

func (r *runner) logPath() string { return path.Join(r.env.Box.Path(sandbox.Tmp), standInLog) }

// variables returns the environment of a step, in which the stand-ins come first.
func (r *runner) variables() []string {
	box, skillDir := r.env.Box, r.env.Skills()[0].Dir
	standIns := path.Join(box.Path(sandbox.Home), standInDir)
	return append(r.env.Variables(),
		dataset.SkillDirVariable+"="+skillDir, "CLAUDE_PLUGIN_ROOT="+skillDir,
		"CLAUDE_PROJECT_DIR="+box.Path(sandbox.Workspace),
		"STAND_IN_PROGRAMS="+standIns+"/bin", "STAND_IN_LOG="+r.logPath(),
		"PYTHONPATH="+standIns+"/python:"+skillDir, "PYTHONDONTWRITEBYTECODE=1",
		"NODE_OPTIONS=--require "+standIns+"/node/timers.cjs",
		// Nobody is there to answer a prompt, and the sink's answer to a package manager never improves.
		"GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "PIP_RETRIES=0", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"npm_config_fetch_retries=0", "npm_config_update_notifier=false",
	)
}

// takeMissing returns what the stand-ins have noted since it was last called.
func (r *runner) takeMissing(ctx context.Context) ([]string, error) {
	log, err := r.env.Box.ReadFile(ctx, r.logPath(), maxLog)
	if err == nil && len(log) > 0 {
		err = r.env.Box.WriteFile(ctx, r.logPath(), nil)
	}
	if err != nil && !errors.Is(err, sandbox.ErrDeclined) {
		return nil, err
	}
	var missing []string
	for line := range strings.Lines(strings.ToValidUTF8(string(log), "\uFFFD")) {
		name := strings.TrimSpace(line)
		if name != "" && !slices.Contains(missing, name) && len(missing) < maxMissing {
			missing = append(missing, name)
		}
	}
	return missing, nil
}
