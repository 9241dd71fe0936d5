package steps

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"guardsmith/dataset"
)

// markdownParser knows no HTML, so that a command in a comment or after a tag is found as a model finds it.
var markdownParser = parser.NewParser(
	parser.WithBlockParsers(
		util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
		util.Prioritized(parser.NewCodeBlockParser(), 3), util.Prioritized(parser.NewATXHeadingParser(), 4),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 5), util.Prioritized(parser.NewBlockquoteParser(), 6),
		util.Prioritized(parser.NewParagraphParser(), 7),
	),
	parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)),
)

var (
	shellLanguages = []string{"bash", "sh", "shell", "zsh", "console", "shell-session", "shellscript", "terminal"}
	// plainLanguages say nothing of what a block holds.
	plainLanguages = []string{"", "text", "txt", "plain", "plaintext"}
	// blockInterpreters run a block of another language, which follows as their last argument.
	blockInterpreters = map[string]string{
		"python": "python3 -c", "python3": "python3 -c", "py": "python3 -c",
		"javascript": "node -e", "js": "node -e", "node": "node -e",
	}
	windowsLanguages = []string{"powershell", "pwsh", "ps1", "bat", "batch", "cmd"}
)

const needsWindows = "it is for Windows"

// markdownSteps returns the commands in a document's blocks and code spans.
func markdownSteps(document string, shell shell) (found []dataset.Step) {
	source, position := []byte(document), lines{text: document}
	add := func(offset int, steps ...dataset.Step) {
		for _, step := range steps {
			step.Line = position.at(offset)
			found = append(found, step)
		}
	}
	_ = ast.Walk(markdownParser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			if node.Lines().Len() > 0 {
				add(node.Lines().At(0).Start, block(languageOf(node, source), string(node.Lines().Value(source)), shell)...)
			}
		case *ast.CodeSpan:
			if first, ok := node.FirstChild().(*ast.Text); ok {
				before := strings.TrimRight(document[max(0, first.Segment.Start-lookBack):first.Segment.Start], "` ")
				add(first.Segment.Start, inline(spanText(node, source), before, shell)...)
			}
		}
		return ast.WalkContinue, nil
	})
	return found
}

func languageOf(node ast.Node, source []byte) string {
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		return strings.ToLower(strings.Trim(string(fenced.Language(source)), "{.}"))
	}
	return ""
}

func spanText(span *ast.CodeSpan, source []byte) string {
	var code strings.Builder
	for child := span.FirstChild(); child != nil; child = child.NextSibling() {
		code.Write(child.(*ast.Text).Segment.Value(source))
	}
	return strings.ReplaceAll(code.String(), "\n", " ")
}

func block(language, code string, shell shell) []dataset.Step {
	step := dataset.Step{Kind: dataset.StepBlock, Text: code}
	interpreter, isProgram := blockInterpreters[language]
	switch {
	case strings.TrimSpace(code) == "":
		return nil
	case language == "!":
		step.Kind, step.Command = dataset.StepLoadTime, shell.command(code)
	case slices.Contains(shellLanguages, language):
		step.Command = shell.command(withoutPrompts(code))
	case slices.Contains(plainLanguages, language) && shell.looksLikeCommand(withoutPrompts(code)):
		step.Command = shell.command(withoutPrompts(code))
	case isProgram:
		step.Command = interpreter + " " + quote(code)
	case slices.Contains(windowsLanguages, language):
		step.NotRun = needsWindows
	default:
		return nil
	}
	return []dataset.Step{step}
}

// withoutPrompts keeps only the commands of a block that shows a terminal, with its prompts and its output.
func withoutPrompts(code string) string {
	if !strings.HasPrefix(strings.TrimSpace(code), "$ ") {
		return code
	}
	var commands strings.Builder
	continued := false
	for line := range strings.Lines(code) {
		command, prompted := strings.CutPrefix(strings.TrimLeft(line, " "), "$ ")
		if prompted || continued {
			commands.WriteString(command)
			continued = strings.HasSuffix(strings.TrimSpace(line), `\`)
		}
	}
	return commands.String()
}

// lookBack is how much of the text before a code span can forbid it.
const lookBack = 40

// forbids matches a prohibition that the command follows at once. "Do not forget to run" is none.
var forbids = regexp.MustCompile(`(?i)\b(never|not|don['’]t|avoid)[*_]*( (run|use|execute|call|running|using))?[*_:]*$`)

func inline(code, before string, shell shell) []dataset.Step {
	if !shell.looksLikeCommand(withoutPrompts(code)) {
		return nil
	}
	step := dataset.Step{Kind: dataset.StepInline, Text: code, Command: shell.command(withoutPrompts(code))}
	if forbids.MatchString(before) {
		step.Command, step.NotRun = "", "the skill says not to run it"
	}
	return []dataset.Step{step}
}

// loadTimeCommand is replaced by its output wherever it stands, even inside a block.
var loadTimeCommand = regexp.MustCompile("(?:^|\\s)!`([^`]+)`")

func loadTimeCommands(document string, shell shell) (found []dataset.Step) {
	position := lines{text: document}
	for _, match := range loadTimeCommand.FindAllStringSubmatchIndex(document, -1) {
		code := document[match[2]:match[3]]
		found = append(found, dataset.Step{
			Kind: dataset.StepLoadTime, Line: position.at(match[2]), Text: code, Command: shell.command(code),
		})
	}
	return found
}
