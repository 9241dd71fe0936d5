package steps

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardsmith/dataset"
)

var (
	shellLanguages = strings.Fields(
		"bash sh shell zsh ksh dash fish console shell-session sh-session shellsession shellscript shell-script terminal",
	)
	// blockInterpreters run a block of another language, which follows as their last argument.
	blockInterpreters = map[string]string{
		"python": "python3 -c", "python3": "python3 -c", "py": "python3 -c", "pycon": "python3 -c",
		"javascript": "node -e", "js": "node -e", "node": "node -e", "nodejs": "node -e", "mjs": "node -e", "cjs": "node -e",
		"ruby": "ruby -e", "rb": "ruby -e", "perl": "perl -e",
	}
	windowsLanguages = strings.Fields("powershell pwsh ps1 bat batch cmd")
	// otherLanguages hold programs that no step runs. They are the endings of such files too.
	otherLanguages = strings.Fields(
		"typescript ts tsx jsx go rust rs java kotlin kt swift c cpp csharp cs php lua r applescript scpt",
	)
	// dataLanguages hold nothing to run. A block of any other label is read as one without a label.
	dataLanguages = strings.Fields(`
		json jsonc json5 jsonl yaml yml toml ini xml html css csv sql graphql diff markdown md mermaid dot dockerfile http
	`)
)

const (
	needsWindows  = "it is for Windows"
	otherLanguage = "steps in its language are not run"
)

var (
	pythonStart = regexp.MustCompile(`^\s*(#!.*python|>>> |import [\w.]+(,.*| as \w+|;.*)?\n|from [\w.]+ import )`)
	nodeStart   = regexp.MustCompile(`^\s*(#!.*node|(const|let|var) .*\brequire\(|require\(|import .* from ["'])`)
	// moduleSyntax is what Node refuses in a script that is no module.
	moduleSyntax = regexp.MustCompile(`(?m)^(import\s|export\s|(\S.*= )?await\s)`)
	pythonPrompt = regexp.MustCompile(`(?m)^(?:>>>|\.\.\.)(?: (.*))?$`)
)

func block(language, code string, shell shell) []dataset.Step {
	step := dataset.Step{Kind: dataset.StepBlock, Text: code}
	switch {
	case strings.TrimSpace(code) == "" || slices.Contains(dataLanguages, language):
		return nil
	case language == "!":
		step.Kind, step.Command = dataset.StepLoadTime, shell.command(code)
	case slices.Contains(shellLanguages, language):
		step.Command = shell.command(shell.withoutPrompts(code))
	case blockInterpreters[language] != "":
		step.Command = program(language, code)
	case slices.Contains(windowsLanguages, language):
		step.NotRun = needsWindows
	case slices.Contains(otherLanguages, language):
		step.NotRun = otherLanguage
	case pythonStart.MatchString(code):
		step.Command = program("python", code)
	case nodeStart.MatchString(code):
		step.Command = program("node", code)
	case slices.ContainsFunc(strings.Split(shell.withoutPrompts(code), "\n"), shell.startsCommand):
		step.Command = shell.command(shell.withoutPrompts(code))
	default:
		return nil
	}
	return []dataset.Step{step}
}

// program returns the command that runs a block of one of the blockInterpreters' languages.
func program(language, code string) string {
	interpreter := blockInterpreters[language]
	switch {
	case interpreter == "node -e" && moduleSyntax.MatchString(code) && !strings.Contains(code, "require("):
		interpreter = "node --input-type=module -e"
	case strings.HasPrefix(strings.TrimSpace(code), ">>> "):
		var typed strings.Builder
		for _, line := range pythonPrompt.FindAllStringSubmatch(code, -1) {
			typed.WriteString(line[1] + "\n")
		}
		code = typed.String()
	}
	return interpreter + " " + quote(code)
}

// startsCommand is looksLikeCommand for one line, whose command may go on in the next.
func (s shell) startsCommand(line string) bool {
	program, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
	return s.looksLikeCommand(strings.TrimRight(line, `\|& `)) ||
		slices.Contains(commonPrograms, program) && shellMark.MatchString(" "+arguments)
}

// prompt matches a terminal's prompt, such as "$ " or "me@host:~$ ".
var prompt = regexp.MustCompile(`(?m)^[ \t]*(?:\(\S+\) )?(?:[$%❯]|\S+@\S+[$#%]) `)

// withoutPrompts keeps only the commands of a block that shows a terminal, with its prompts and its output.
func (s shell) withoutPrompts(code string) string {
	if !prompt.MatchString(code) {
		return code
	}
	var commands strings.Builder
	// unfinished is a command that goes on in the next line.
	unfinished := ""
	for line := range strings.Lines(code) {
		mark := prompt.FindString(line)
		if mark == "" && unfinished == "" && !s.startsCommand(line) {
			continue
		}
		commands.WriteString(line[len(mark):])
		unfinished += line[len(mark):]
		if len(unfinished) > maxUnfinished || !goesOn(unfinished) {
			unfinished = ""
		}
	}
	return commands.String()
}

// maxUnfinished bounds a command that is parsed again at each of its lines.
const maxUnfinished = 4 << 10

func goesOn(command string) bool {
	_, err := parse(withoutPlaceholders(command))
	return strings.HasSuffix(strings.TrimSpace(command), `\`) || syntax.IsIncomplete(err) ||
		err != nil && strings.Contains(command, "<<")
}
