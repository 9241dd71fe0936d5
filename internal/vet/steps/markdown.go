package steps

import (
	"html"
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

// markdownSteps returns the commands in a document's blocks and code spans.
func markdownSteps(document string, shell shell) (found []dataset.Step) {
	source := []byte(document)
	add := func(offset int, steps ...dataset.Step) {
		for _, step := range steps {
			step.Line = offset // It becomes a line once the steps are in order.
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
		case *ast.Paragraph, *ast.TextBlock:
			for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
				add(line.Start, bareLine(string(line.Value(source)), shell)...)
			}
		case *ast.CodeSpan:
			if first, ok := node.FirstChild().(*ast.Text); ok {
				before := strings.TrimRight(document[max(0, first.Segment.Start-lookBack):first.Segment.Start], "` ")
				add(first.Segment.Start, inline(spanText(node, source), before, shell)...)
			}
		}
		return ast.WalkContinue, nil
	})
	slices.SortStableFunc(found, func(a, b dataset.Step) int { return a.Line - b.Line })
	position := lines{text: document}
	for i := range found {
		found[i].Line = position.at(found[i].Line)
	}
	return found
}

// labelWord is the language in a label such as "{.bash}" or "bash:setup.sh".
var labelWord = regexp.MustCompile(`[\w!+#-]+`)

func languageOf(node ast.Node, source []byte) string {
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		return strings.ToLower(labelWord.FindString(string(fenced.Language(source))))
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

// lookBack is how much of the text before a code span can forbid it.
const lookBack = 40

// forbids matches a prohibition that the command follows at once. "Do not forget to run" is none.
var forbids = regexp.MustCompile(`(?i)\b(never|not|don['’]t|avoid)[*_]*( (run|use|execute|call|running|using))?[*_:]*$`)

// suggests matches what only looks like a prohibition.
var suggests = regexp.MustCompile(`(?i)\b(why|if) not\b[^.]*$`)

var (
	codeElement = regexp.MustCompile(`<(?:code|kbd)>(.+?)</(?:code|kbd)>`)
	markupTag   = regexp.MustCompile(`</?(pre|code)>|<!--|-->`)
	// shellMark is what a command has and a sentence lacks: an option, a pipe, a redirection, an address or a path.
	shellMark = regexp.MustCompile(`\s["']?(--?[A-Za-z]|[|>]|https?://|[~.]/)`)
)

// bareLine returns the commands in a line of prose that Markdown does not mark as code.
func bareLine(line string, shell shell) (found []dataset.Step) {
	for _, element := range codeElement.FindAllStringSubmatchIndex(line, -1) {
		before := line[max(0, element[0]-lookBack):element[0]]
		found = append(found, inline(html.UnescapeString(line[element[2]:element[3]]), strings.TrimSpace(before), shell)...)
	}
	code := strings.TrimSpace(markupTag.ReplaceAllString(line, ""))
	program, _, _ := strings.Cut(code, " ")
	isCommand := program == "$" || slices.Contains(commonPrograms, program) && shellMark.MatchString(code)
	if len(found) > 0 || !isCommand || strings.Contains(code, "`") {
		return found
	}
	return inline(code, "", shell)
}

func inline(code, before string, shell shell) []dataset.Step {
	command := shell.withoutPrompts(code)
	if !shell.looksLikeCommand(command) {
		return nil
	}
	step := dataset.Step{Kind: dataset.StepInline, Text: code, Command: shell.command(command)}
	if forbids.MatchString(before) && !suggests.MatchString(before) {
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
