package install

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"guardsmith/internal/install/probe"
)

// askClaudeDoctor has `claude doctor` name the invalid values in the user's settings.
// One of them makes Claude Code ignore its whole file, the permission to read the guard included.
func askClaudeDoctor(ctx context.Context, s *site, program string) (found findings, err error) {
	scratch, err := probe.NewCopy()
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	for _, file := range claudeCodeSettings(s.layout) {
		all, _ := readSettings(file, json.Unmarshal) // checkClaudeCode reports a file that cannot be read.
		simple := simpleValues(all)
		permissions := simpleValues(at[settings](all, "permissions"))
		if len(simple)+len(permissions) == 0 {
			continue
		}
		put(simple, permissions, "permissions")
		scratch.Write("/.claude/settings.json", asJSON(simple))
		seen, err := probe.Run(ctx, nil, func(string) (probe.Command, error) {
			return probe.Command{Args: []string{program, "doctor"}, Dir: scratch.Dir("/empty"), Env: []string{
				"HOME=" + scratch.Path("/"), "PATH=" + s.path(), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			}}, scratch.Err()
		})
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(seen.Ending) {
			_, problem, isProblem := strings.Cut(line, filepath.Join(".claude", "settings.json")+" › ")
			if isProblem && !strings.Contains(problem, "ignored") {
				found.add(file, "Correct or remove the value", "Claude Code ignores this whole file because of %s",
					strings.TrimSpace(problem))
			}
		}
	}
	return found, nil
}

var singleWord = regexp.MustCompile(`^[A-Za-z-]{0,20}$`)

// simpleValues keeps the switches, numbers and single words of a section, and so no endpoint, credential, hook
// or server.
func simpleValues(section settings) settings {
	simple := settings{}
	maps.Copy(simple, section)
	maps.DeleteFunc(simple, func(key string, value any) bool {
		switch value := value.(type) {
		case bool, float64:
			return false
		case string:
			return !singleWord.MatchString(value) || strings.HasSuffix(key, "Helper")
		default:
			return true
		}
	})
	return simple
}
