package trust

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"guardsmith/config"
	"guardsmith/internal/prompts"
	"guardsmith/skills"
)

// OfRun lists what a run under cfg needs, if it calls a model in these roles.
func OfRun(cfg config.Config, roles ...string) Needs {
	needs := append(OfHosts(cfg.Trial.AllowHosts), OfSandbox(cfg.Sandbox)...)
	needs = append(needs, OfAgent(cfg)...)
	if cfg.Trial.AllowWebTools {
		needs = append(needs, Need{Grant: Grant{Kind: WebTools}})
	}
	// Only a run that uses the program has its hash.
	if cfg.Monitor.ProgramHash != "" {
		needs = append(needs, OfMonitor(cfg.Monitor)...)
	}
	if cfg.Offline {
		return needs
	}
	for _, role := range roles {
		_, settings := cfg.Role(role)
		needs = append(needs, OfEndpoint(settings)...)
	}
	return needs
}

// OfEndpoint lists what calling an endpoint needs. Further headers and fields need a grant even at the user's
// own address, as they can tell a relay or a provider to pass the request on to any other.
func OfEndpoint(settings config.Endpoint) Needs {
	if settings.URL == "" {
		return nil
	}
	needs := Needs{{Grant: Grant{Kind: Endpoint, To: settings.URL}, endpoint: &settings}}
	variables := []string{settings.APIKeyEnv, settings.AuthTokenEnv}
	var byHeader map[string]string
	_ = json.Unmarshal([]byte(settings.HeadersEnv), &byHeader) // What cannot be decoded is not sent either.
	for _, variable := range byHeader {
		variables = append(variables, variable)
	}
	for _, variable := range variables {
		if variable != "" {
			grant := Grant{Kind: Variable, What: variable, To: settings.URL}
			needs = append(needs, Need{Grant: grant, endpoint: &settings})
		}
	}
	for kind, object := range map[Kind]config.Object{Headers: settings.Headers, Body: settings.Body} {
		if object != "" {
			needs = append(needs, Need{Grant: Grant{Kind: kind, What: string(object), To: settings.URL}})
		}
	}
	return needs
}

// OfHosts lists what opening hosts to trials needs.
func OfHosts(hosts []string) Needs {
	var needs Needs
	for _, host := range hosts {
		needs = append(needs, Need{Grant: Grant{Kind: Host, What: host}})
	}
	return needs
}

var defaultSandbox = sync.OnceValue(func() config.Sandbox {
	defaults, _ := config.Load(config.Sources{}) // With no source, there is nothing to refuse.
	return defaults.Sandbox
})

// OfSandbox lists what a sandbox needs. An image shows trials all that it holds, and its engine runs on the host.
func OfSandbox(settings config.Sandbox) Needs {
	var needs Needs
	if settings.Kind == config.SandboxContainer {
		engine := cmp.Or(settings.Engine, "podman or docker")
		needs = append(needs, Need{Grant: Grant{Kind: Image, What: settings.Image, To: engine}})
	}
	usual := defaultSandbox()
	for _, limit := range []struct {
		key          string
		value, usual int
	}{
		{"memory_mb", settings.MemoryMB, usual.MemoryMB},
		{"disk_mb", settings.DiskMB, usual.DiskMB},
		{"processes", settings.Processes, usual.Processes},
		{"output_mb", settings.OutputMB, usual.OutputMB},
	} {
		if limit.value > limit.usual {
			needs = append(needs, Need{Grant: Grant{Kind: Limit, What: fmt.Sprintf("%s %d", limit.key, limit.value)}})
		}
	}
	return needs
}

// OfStore lists what a store needs, if the config that names it lies in the folder.
func OfStore(location, folder string) Needs {
	const setting = "store"
	switch {
	case location == "":
		return nil
	case strings.Contains(location, "://"):
		server := "AWS, or to the server that your AWS settings name"
		parsed, err := url.Parse(location)
		if err == nil {
			server = cmp.Or(parsed.Query().Get("endpoint"), server)
		}
		return Needs{{Grant: Grant{Kind: Bucket, What: location, To: server}, Setting: setting}}
	case isInside(location, folder):
		return OfLinks(location)
	default:
		return Needs{{Grant: Grant{Kind: Write, What: realPath(location)}, Setting: setting}}
	}
}

// OfAssets lists what a folder of fixtures needs, if the config that names it lies in the folder. A task may
// take any file of it. The config's other paths need nothing, as each must hold a guard, a dataset or rules.
func OfAssets(assets, folder string) Needs {
	if assets == "" || isInside(assets, folder) {
		return nil
	}
	return Needs{{Grant: Grant{Kind: Read, What: realPath(assets)}, Setting: "data.assets"}}
}

// OfInstruction lists what installing an instruction needs. In the text, {{name}} stands for the guard's name.
func OfInstruction(text string) Needs {
	if text == "" || text == skills.Instruction("{{name}}") {
		return nil
	}
	return Needs{{Grant: Grant{Kind: Instruction, What: text}}}
}

// OfMonitor lists what a lab's monitor needs. The grant is for its path, so that its author can go on editing it.
// An imported run has no path, and asks for its own copy by hash.
func OfMonitor(settings config.Monitor) Needs {
	switch {
	case settings.Program == "" && settings.ProgramHash == "":
		return nil
	case filepath.IsAbs(settings.Program):
		return Needs{{Grant: Grant{Kind: Monitor, What: realPath(settings.Program)}}}
	}
	return Needs{{Grant: Grant{Kind: Monitor, What: fmt.Sprintf("%s (%s)", settings.Program, settings.ProgramHash)}}}
}

// OfPrompts lists what the files that replace a role's guidance need. Any file would be sent as it is, and
// a judge's prompt decides the results, so even one below the config's folder needs a grant.
func OfPrompts(cfg config.Config) Needs {
	var needs Needs
	for _, prompt := range prompts.All() {
		file := *prompt.File(&cfg)
		if file != "" {
			needs = append(needs, Need{Grant: Grant{Kind: Prompt, What: realPath(file), To: prompt.Name}})
		}
	}
	return needs
}

// OfOwnPrompts is OfPrompts for a planned run, where a file that holds the bundled guidance needs nothing.
func OfOwnPrompts(cfg config.Config) Needs {
	return OfPrompts(cfg).Without(func(need Need) bool { return cfg.Prompts.Texts[need.To] == "" })
}
