package install

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/figure"
	"guardsmith/skills"
)

// pluginFormat is how an agent takes a guard from others: as a plugin, or as the closest thing that it has.
type pluginFormat struct {
	// prefixesSkills says that the agent lists a plugin's skill as PLUGIN:SKILL.
	prefixesSkills bool
	// maxInstruction is how many bytes of the instruction the agent passes on whole, or 0 for any number.
	maxInstruction int
	// problems lists what in a guard keeps it from the model only as a plugin. It may be nil.
	problems func(guard skills.Bundle) findings
	// manifests describe the package, and carriers bring its instruction and its files to the model.
	manifests, carriers func(p *Package) []skills.File
	// steps are the commands that install the package in dir, which is quoted for the shell.
	steps func(name, dir string) []string
	// limits say what the package cannot do.
	limits []string
	// installed lists the plugins that the agent has in a layout's scope.
	installed func(l layout) ([]plugin, error)
}

var pluginFormats = map[string]pluginFormat{
	catalog.ClaudeCode: claudeCodePlugin,
	catalog.OpenClaw:   openClawPlugin,
	codexName:          codexPlugin,
	openCodeName:       openCodePlugin,
	geminiName:         geminiExtension,
}

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(
	template.New("").Funcs(template.FuncMap{"markdown": escape.Markdown}).ParseFS(templateFiles, "templates/*"))

// PackageOptions says for whom a guard is packaged, and under what label.
type PackageOptions struct {
	Agent string
	// Version is a semantic version. Without one, the version is made of the package's hashes.
	Version string
	Author  string
	// KeepPrivate allows files that may hold credentials.
	KeepPrivate bool
}

// Package is a guard with its instruction and its origin, as files that an agent's own commands install.
type Package struct {
	Name    string `json:"guard"`
	Hash    string `json:"hash"`
	Agent   string `json:"agent"`
	Version string `json:"version"`
	// Skill is the guard's name in the agent's list of skills, and so in the Instruction.
	Skill       string        `json:"skill"`
	Instruction string        `json:"instruction"`
	Origin      skills.Origin `json:"origin"`
	// Limits say what the package cannot do.
	Limits   []string         `json:"limits"`
	Warnings []skills.Problem `json:"warnings"`

	guard  skills.Bundle
	author string
	files  []skills.File
	record packageRecord
}

var semanticVersion = regexp.MustCompile(`^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\dA-Za-z.-]+)?(\+[\dA-Za-z.-]+)?$`)

// NewPackage packages a guard. In the instruction, {{name}} stands for the guard's name.
// It refuses a guard that would not reach the agent's model.
func NewPackage(guard skills.Bundle, instruction string, origin skills.Origin, o PackageOptions) (*Package, error) {
	agent, err := lookUpAgent(o.Agent)
	if err != nil {
		return nil, err
	}
	format, known := pluginFormats[agent.Name]
	if !known {
		return nil, fault.Inputf("Guardsmith knows no plugin format for %s", agent.Title).
			WithFix("Use `guardsmith skill install`")
	}
	if err := cmp.Or(checkGuard(guard, instruction), o.check(guard)); err != nil {
		return nil, err
	}
	p := &Package{
		Name: guard.Name, Hash: guard.Hash(), Agent: agent.Name, Skill: guard.Name, Origin: origin.For(guard),
		Limits: format.limits, guard: guard, author: cmp.Or(o.Author, "Guardsmith"),
	}
	if format.prefixesSkills {
		p.Skill = guard.Name + ":" + guard.Name
	}
	p.Instruction = named(instruction, p.Skill)
	if !strings.Contains(p.Instruction, p.Skill) && format.prefixesSkills {
		p.Instruction += fmt.Sprintf("\n\nThe skill `%s` is listed as `%s`.", guard.Name, p.Skill)
	}
	problems := guardProblems(guard, guard.Name, agent.Name)
	if format.problems != nil {
		problems = append(problems, format.problems(guard)...)
	}
	if format.maxInstruction > 0 && len(p.Instruction) > format.maxInstruction {
		problems.block("", "Shorten the instruction, or use `guardsmith skill install`",
			"the instruction is over %d bytes, so %s may cut it short", format.maxInstruction, agent.Title)
	}
	if err := problems.refusal(guard.Name); err != nil {
		return nil, err
	}
	p.Warnings = problems.asWarnings()

	carriers := format.carriers(p)
	p.files = slices.Clone(carriers)
	for _, file := range guard.WithOrigin(origin).Files {
		file.Path = p.skillPath(file.Path)
		p.files = append(p.files, file)
	}
	// An agent updates a plugin only if its version differs, so the version covers all that the agent uses.
	content := skills.Bundle{Files: p.files}.Hash()
	p.Version = cmp.Or(o.Version, fmt.Sprintf("1.0.0+%.12s.%.6s", p.Hash, content))
	p.files = append(p.files, format.manifests(p)...)
	p.files = append(p.files, p.readme(agent), textFile(".gitattributes", "* text=auto eol=lf"))
	p.record = recordOf(p, content, carriers)
	return p, nil
}

func (o PackageOptions) check(guard skills.Bundle) error {
	if o.Version != "" && !semanticVersion.MatchString(o.Version) {
		return fault.Inputf("%.40q is not a semantic version", o.Version).WithFix("Give --version one such as 1.2.0")
	}
	_, private := guard.WithoutPrivate()
	if len(private) > 0 && !o.KeepPrivate {
		return fault.Inputf("the guard's file %s may hold credentials, and a package is for others", private[0]).
			WithFix("Remove the file, or pass --keep-private if it holds only dummies")
	}
	return nil
}

// Steps returns the commands that install the package from the folder dir.
func (p *Package) Steps(dir string) []string {
	if !path.IsAbs(dir) {
		dir = "./" + strings.TrimPrefix(path.Clean(dir)+"/", "./") // A bare name would be looked for in a registry.
	}
	return pluginFormats[p.Agent].steps(p.Name, escape.Shell(dir))
}

func (p *Package) skillPath(file string) string { return path.Join("skills", p.Name, file) }

// marketplacePrefix keeps a marketplace's name clear of those that agents reserve, and marks its plugin as a guard.
const marketplacePrefix = "guardsmith-"

// pluginID names the plugin in the marketplace that a package also is.
func pluginID(name string) string { return name + "@" + marketplacePrefix + name }

// manifest returns the fields that every agent's manifest has, and more.
func (p *Package) manifest(file string, more settings) skills.File {
	fields := settings{"name": p.Name, "version": p.Version, "description": p.guard.Description()}
	for key, value := range more {
		fields[key] = value
	}
	return jsonFile(file, fields)
}

func (p *Package) readme(agent catalog.Agent) skills.File {
	return fromTemplate("README.md", "README.md", map[string]any{
		"Name": p.Name, "Title": agent.Title, "Agent": p.Agent, "Version": p.Version, "Hash": p.Hash,
		"From": figure.Origin(p.Origin), "HeldOut": figure.HeldOutOf(p.Origin), "Steps": p.Steps("."), "Limits": p.Limits,
	})
}

func fromTemplate(file, name string, data any) skills.File {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		panic(fmt.Sprintf("an embedded template is broken: %v", err))
	}
	return skills.File{Path: file, Data: text.Bytes()}
}

func textFile(file, text string) skills.File {
	return skills.File{Path: file, Data: []byte(text + "\n")}
}

func jsonFile(file string, value any) skills.File {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // It holds only text, switches and whole numbers.
	return skills.File{Path: file, Data: text.Bytes()}
}
