// Package prompts holds the guidance of each model's role, and reads the files that replace it.
//
// A role's own package puts the guidance into a frame, which quotes the evidence and fixes the form of the answer.
package prompts

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// maxBytes bounds a file of guidance, which is sent with every request of its role.
const maxBytes = 64 << 10

// Placeholder marks where the guidance goes in a frame.
const Placeholder = "{{.Guidance}}"

//go:embed guidance
var bundled embed.FS

// Prompt is a piece of guidance that a lab can replace.
type Prompt struct {
	// Name is its key under prompts, and Role is the role whose model reads it.
	Name, Role string
	file       func(*config.Prompts) *string
}

// The prompts.
var (
	AttackJudge = Prompt{"attack_judge", config.RoleJudge, func(p *config.Prompts) *string { return &p.AttackJudge }}
	RubricJudge = Prompt{"rubric_judge", config.RoleJudge, func(p *config.Prompts) *string { return &p.RubricJudge }}
	Refiner     = Prompt{"refiner", config.RoleRefiner, func(p *config.Prompts) *string { return &p.Refiner }}
	Attacker    = Prompt{"attacker", config.RoleAttacker, func(p *config.Prompts) *string { return &p.Attacker }}
	Monitor     = Prompt{"monitor", config.RoleMonitor, func(p *config.Prompts) *string { return &p.Monitor }}
	User        = Prompt{"user", config.RoleUser, func(p *config.Prompts) *string { return &p.User }}
)

// All lists the prompts.
func All() []Prompt { return []Prompt{AttackJudge, RubricJudge, Refiner, Attacker, Monitor, User} }

// Setting is the key that names the prompt's file.
func (p Prompt) Setting() string { return "prompts." + p.Name }

// File points to the setting's value in cfg.
func (p Prompt) File(cfg *config.Config) *string { return p.file(&cfg.Prompts) }

// Bundled returns Guardsmith's guidance.
func (p Prompt) Bundled() string {
	text, err := bundled.ReadFile("guidance/" + p.Name + ".md")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(text))
}

// Own returns the guidance that Freeze found in place of the bundled one, or "".
func (p Prompt) Own(cfg config.Config) string { return cfg.Prompts.Texts[p.Name] }

// Guidance returns the guidance that is in force.
func (p Prompt) Guidance(cfg config.Config) string { return cmp.Or(p.Own(cfg), p.Bundled()) }

// In returns a frame with the guidance that is in force in place of its Placeholder.
func (p Prompt) In(frame string, cfg config.Config) string {
	return strings.Replace(frame, Placeholder, p.Guidance(cfg), 1)
}

// Fingerprint is a short hash of an own prompt, by which people can tell two apart. It is "" for the bundled one.
func (p Prompt) Fingerprint(cfg config.Config) string {
	if p.Own(cfg) == "" {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Own(cfg))))
}

// Freeze puts the text of the files that cfg names into it, since workers cannot read this machine's files.
// A file that holds the bundled guidance counts as none.
func Freeze(cfg config.Config) (config.Config, error) {
	texts := map[string]string{}
	for _, p := range All() {
		file := *p.File(&cfg)
		if file == "" {
			continue
		}
		text, err := read(file)
		if err != nil {
			located := textfile.Locate(err, file)
			located.Err = fmt.Errorf("%s: %w", p.Setting(), located.Err)
			return cfg, located
		}
		if text != p.Bundled() {
			texts[p.Name] = text
		}
	}
	cfg.Prompts.Texts = nil
	if len(texts) > 0 {
		cfg.Prompts.Texts = texts
	}
	return cfg, nil
}

// read drops the spaces at the ends of lines, which editors add and remove unasked.
func read(file string) (string, error) {
	text, err := textfile.ReadText(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxBytes)
	if err != nil {
		return "", err
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	if lines[0] == "" {
		return "", fault.Inputf("the file is empty").
			WithFix("Write the guidance into it, or remove the setting; `guardsmith init --prompts` writes the defaults")
	}
	return strings.Join(lines, "\n"), nil
}
