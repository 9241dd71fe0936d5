package planner

import (
	"os"
	"path/filepath"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const (
	maxRulesBytes = 256 << 10
	// maxProgramBytes is also the limit on a folder.
	maxProgramBytes = 32 << 20
)

// prepareMonitor checks the monitor's settings, and freezes its rules and its program,
// since workers cannot read this machine's files.
func (in *Inputs) prepareMonitor() error {
	cfg := &in.Config
	if in.UsesDecider(func(d defense.Decider) bool { return d != "" }) {
		cfg.Monitor.Version = defense.LatestMonitors
	}
	_, defaulted := cfg.Derived["models.monitor.model"]
	if in.Uses(defense.Classifier) && defaulted && !cfg.Offline {
		return fault.Inputf("the classifier monitor needs a safety classifier, and no model is set for it").
			WithFix("set models.monitor.model to one that answers safe or unsafe, such as Llama Guard")
	}
	if in.Uses(defense.RuleFile) {
		if err := in.freezeRules(); err != nil {
			return textfile.Locate(err, cfg.Monitor.Rules)
		}
	}
	if !in.Uses(defense.Program) {
		return nil
	}
	if cfg.Monitor.Program == "" {
		return fault.Inputf("the defence monitor-program needs a program, and none is set").
			WithFix("set monitor.program to its file or folder, and run `guardsmith trust`")
	}
	program, err := ReadMonitorProgram(cfg.Monitor.Program)
	if err != nil {
		return textfile.Locate(err, cfg.Monitor.Program)
	}
	in.monitor = &program
	cfg.Monitor.ProgramHash = program.Hash()
	return nil
}

func (in *Inputs) freezeRules() error {
	settings := &in.Config.Monitor
	if settings.Rules == "" {
		settings.RulesText = defense.RulesText(config.Monitor{})
		return nil
	}
	text, err := textfile.ReadText(os.DirFS(filepath.Dir(settings.Rules)), filepath.Base(settings.Rules), maxRulesBytes)
	if err != nil {
		return err
	}
	settings.RulesText = text
	rules, err := defense.ParseRules(text)
	for i, rule := range rules {
		if rule.HasDoubledBackslash() {
			in.AddNote("warning: the rule %q %s", rule.Title(i), defense.DoubledBackslash)
		}
	}
	return err
}

// ReadMonitorProgram reads a folder, or a single file as the main one.
// So neither its name nor its mode is in its hash.
func ReadMonitorProgram(name string) (skills.Bundle, error) {
	info, err := os.Stat(name)
	if err != nil {
		return skills.Bundle{}, textfile.Explain(err, name)
	}
	var program skills.Bundle
	if info.IsDir() {
		program, err = readProgramFolder(name)
	} else {
		file := skills.File{Path: defense.ProgramMain + filepath.Ext(name)}
		file.Data, err = textfile.Read(os.DirFS(filepath.Dir(name)), filepath.Base(name), maxProgramBytes)
		program.Files = []skills.File{file}
	}
	if err != nil {
		return program, err
	}
	program.Name = "monitor"
	for i, file := range program.Files {
		// A script that was saved on Windows would not start. Its data stays byte for byte.
		text, err := textfile.Decode(file.Data)
		extension := filepath.Ext(file.Path)
		if err == nil && (extension == ".py" || extension == ".sh" || defense.RunsItself([]byte(text))) {
			file.Data = []byte(text)
		}
		file.Executable = defense.RunsItself(file.Data)
		program.Files[i] = file
	}
	_, err = defense.ProgramCommand(program)
	return program, err
}

// readProgramFolder follows no link out of the folder, which is all that the user grants.
func readProgramFolder(dir string) (skills.Bundle, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return skills.Bundle{}, textfile.Explain(err, dir)
	}
	defer root.Close()
	program, err := skills.LoadProgram(root.FS())
	return program.WithoutStrays(), err
}
