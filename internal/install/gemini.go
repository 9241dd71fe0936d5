package install

import (
	"path/filepath"
	"slices"

	"github.com/titanous/json5"

	"guardsmith/internal/install/probe"
)

var gemini = profile{
	adjustProject: geminiProject, user: geminiUser, check: checkGemini, namesakeDepth: 1,
	otherSkillDirs: []string{".gemini/skills"},
	program:        "gemini", variable: "GUARDSMITH_GEMINI", prepare: prepareGemini,
	load: func(name string) probe.Call { return probe.Call{Tool: "activate_skill", Argument: "name", Value: name} },
	read: func(file string) probe.Call { return probe.Call{Tool: "read_file", Argument: "file_path", Value: file} },
}

func geminiHome(l layout) string { return l.dirFrom("GEMINI_CLI_HOME", "~") }

// geminiSettings returns the user's settings file, and then the project's, which overrides it.
func geminiSettings(l layout) []string {
	return slices.Compact([]string{
		filepath.Join(geminiHome(l), ".gemini", "settings.json"),
		filepath.Join(l.startDirs[0], ".gemini", "settings.json"),
	})
}

// useGeminiFiles honours context.fileName, which renames the instruction file.
func (l *layout) useGeminiFiles(dir string, settingsFiles []string) {
	var names []string
	for _, file := range settingsFiles {
		all, _ := readSettings(file, json5.Unmarshal) // checkGemini reports a file that cannot be read.
		named := stringsAt(all, "context", "fileName")
		if len(named) > 0 {
			names = named
		}
	}
	l.instructionFiles = nil
	for _, name := range append(names, l.agent.InstructionFile) {
		file := filepath.Join(dir, name)
		if filepath.IsLocal(name) && !slices.Contains(l.instructionFiles, file) {
			l.instructionFiles = append(l.instructionFiles, file)
		}
	}
	l.alsoRead = pathsOf([]string{dir}, names...)
}

func geminiUser(l *layout) error {
	l.base = filepath.Join(geminiHome(*l), filepath.Dir(sharedSkillDir))
	l.useGeminiFiles(filepath.Join(geminiHome(*l), ".gemini"), geminiSettings(*l)[:1])
	l.overridingSkillDirs = []string{
		filepath.Join(l.startDirs[0], sharedSkillDir), filepath.Join(l.startDirs[0], ".gemini", "skills"),
	}
	return nil
}

func geminiProject(l *layout) {
	l.useGeminiFiles(l.project, geminiSettings(*l))
	l.notes = []string{
		"Gemini CLI finds the guard only when it starts in " + l.project +
			" and you trust that folder; --user works from any folder",
	}
}

func checkGemini(s *site) (found findings) {
	const fix = "Remove that setting"
	switchedOffIn := ""
	for _, file := range geminiSettings(s.layout) {
		all := found.requiredSettings(file, json5.Unmarshal)
		if slices.Contains(stringsAt(all, "skills", "disabled"), s.name) {
			found.block(file, fix, "skills.disabled switches %s off, so Gemini CLI does not list it", s.name)
		}
		switch at[any](all, "skills", "enabled") {
		case false:
			switchedOffIn = file
		case true:
			switchedOffIn = ""
		}
	}
	if switchedOffIn != "" {
		found.block(switchedOffIn, fix, "skills.enabled is false, so Gemini CLI lists no skill")
	}
	return found
}

func prepareGemini(s *site, scratch *probe.Copy, url string) (args, env []string) {
	scratch.Files(s.instructionFiles...)
	for _, dir := range []string{geminiHome(s.layout), s.startDirs[0]} {
		scratch.Skills(filepath.Join(dir, sharedSkillDir), s.name)
		scratch.Skills(filepath.Join(dir, ".gemini", "skills"), s.name)
		scratch.Files(filepath.Join(dir, ".gitignore"), filepath.Join(dir, ".geminiignore"))
	}
	for _, file := range geminiSettings(s.layout) {
		all, _ := readSettings(file, json5.Unmarshal) // checkGemini reports a file that cannot be read.
		copied := pick(all, "skills.enabled", "skills.disabled", "context.fileName", "context.fileFiltering",
			"tools.core", "tools.exclude")
		put(copied, "gemini-api-key", "security", "auth", "selectedType")
		put(copied, false, "privacy", "usageStatisticsEnabled")
		scratch.Write(file, asJSON(copied))
	}
	// Gemini CLI asks the user to trust a folder and to allow a skill. Here both answers are yes.
	arguments := []string{"--model", "gemini-2.5-pro", "--allowed-tools", "activate_skill", "--prompt", probe.Prompt}
	return arguments, []string{
		"GEMINI_CLI_HOME=" + scratch.Dir(geminiHome(s.layout)),
		"GOOGLE_GEMINI_BASE_URL=" + url,
		"GEMINI_API_KEY=" + dummyKey,
		"GEMINI_CLI_TRUST_WORKSPACE=true",
		"GEMINI_CLI_NO_RELAUNCH=true",
	}
}
