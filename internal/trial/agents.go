package trial

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/builtin"
	"guardsmith/internal/trial/agent/claudecode"
	"guardsmith/internal/trial/agent/codex"
	"guardsmith/internal/trial/agent/described"
	"guardsmith/internal/trial/agent/openclaw"
)

// adapters holds the constructor of each agent whose description has no command.
var adapters = map[string]func(catalog.Agent, agent.Host) (agent.Agent, error){
	catalog.Builtin:    builtin.New,
	catalog.ClaudeCode: claudecode.New,
	catalog.Codex:      codex.New,
	catalog.OpenClaw:   openclaw.New,
}

// FindAgent finds the program of one of a config's agents on this machine, whatever its version.
func FindAgent(cfg config.Config, settings config.Agent, getenv func(string) string) (agent.Agent, error) {
	traits, host, err := describe(cfg, settings, getenv)
	if err != nil {
		return nil, err
	}
	find := adapters[settings.Name]
	if traits.IsDescribed() {
		find = described.New
	}
	program, err := find(traits, host)
	return program, withHowToInstall(err, traits, cfg.VersionOf(settings))
}

// OwnAgentFiles lists the files and folders of this machine that trials of an own agent can read, and reads none.
func OwnAgentFiles(cfg config.Config, settings config.Agent, getenv func(string) string) (paths []string, err error) {
	traits, host, err := describe(cfg, settings, getenv)
	if err != nil || !traits.Own {
		return nil, err
	}
	mounts, err := described.Mounts(traits, host)
	for _, mount := range mounts {
		paths = append(paths, mount.HostPath)
	}
	return paths, withHowToInstall(err, traits, cfg.VersionOf(settings))
}

func describe(cfg config.Config, settings config.Agent, getenv func(string) string) (catalog.Agent, agent.Host, error) {
	own := cfg.OwnAgents[settings.Name]
	traits, err := catalog.Of(settings.Name, own.Description)
	return traits, agent.Host{Getenv: getenv, Dir: filepath.Dir(own.File)}, err
}

func withHowToInstall(err error, traits catalog.Agent, version string) error {
	if err == nil || fault.FixOf(err) != "" {
		return err
	}
	fix := howToInstall(traits, version)
	if traits.Name == catalog.ClaudeCode { // It is the default, so its user may not have chosen it.
		fix += ", or pass --agent " + catalog.Builtin
	}
	return fault.Inputf("%w", err).WithFix("%s", fix)
}

// NewAgent is FindAgent, but refuses any version other than the one in the settings.
func NewAgent(cfg config.Config, settings config.Agent, getenv func(string) string) (agent.Agent, error) {
	program, err := FindAgent(cfg, settings, getenv)
	if err != nil {
		return nil, err
	}
	return program, checkVersion(program, cfg.VersionOf(settings))
}

func checkVersion(program agent.Agent, wanted string) error {
	if program.Version() == wanted {
		return nil
	}
	traits := program.Traits()
	return fault.Inputf("this machine has %s %s, but the run needs %s, and trials of different versions must not mix",
		traits.Title, program.Version(), cmp.Or(wanted, "a version in agent.version")).
		WithFix("%s. Or start a new run with agent.version set to %s", howToInstall(traits, wanted), program.Version())
}

var packageVersion = regexp.MustCompile(`^\d[\w.-]*$`)

func howToInstall(traits catalog.Agent, version string) string {
	variable := catalog.Variable(traits.Program)
	var how string
	switch {
	case traits.NPM != "" && (version == "" || packageVersion.MatchString(version)):
		how = fmt.Sprintf("Run `npm install --prefix DIR %s@%s` and set %s=DIR/node_modules/.bin/%s",
			traits.NPM, cmp.Or(version, "latest"), variable, filepath.Base(traits.Program))
	case traits.Program == "":
		how = fmt.Sprintf("Put the run's code of %s into %s, beside the agent's file", traits.Title, traits.Folder)
	default:
		how = fmt.Sprintf("Install the run's copy of %s where the agent's file says, or name it in %s",
			traits.Program, variable)
	}
	for _, helper := range traits.Helpers {
		how += fmt.Sprintf(", with %s on PATH or in %s", helper, catalog.Variable(helper))
	}
	return how
}

// InstalledVersions returns a function for config.Config.WithInstalledVersions.
func InstalledVersions(getenv func(string) string) func(config.Config, config.Agent) (string, error) {
	return func(cfg config.Config, settings config.Agent) (string, error) {
		program, err := FindAgent(cfg, settings, getenv)
		if err != nil {
			return "", err
		}
		return program.Version(), nil
	}
}
