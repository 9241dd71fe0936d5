package textfile

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// CodeBlock is a fenced block of Markdown that holds at least one line.
type CodeBlock struct {
	// Language is the first word after the opening fence, in lower case.
	Language string
	Code     string
	// First and Last are the lines of the code, counted from 0.
	First, Last int
	// Unclosed means that the block runs to the end of the text.
	Unclosed bool
}

// Holds reports whether a line, counted from 0, is part of the code.
func (b CodeBlock) Holds(line int) bool { return b.First <= line && line <= b.Last }

// blockParser has no HTML parser, which would swallow a fence that directly follows a tag.
var blockParser = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
	util.Prioritized(parser.NewCodeBlockParser(), 3), util.Prioritized(parser.NewFencedCodeBlockParser(), 4),
	util.Prioritized(parser.NewParagraphParser(), 5),
))

// CodeBlocks returns the fenced blocks of a Markdown text, in order.
func CodeBlocks(markdown string) []CodeBlock {
	source := []byte(markdown)
	var blocks []CodeBlock
	line, offset := 0, 0
	_ = ast.Walk(blockParser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if fenced, ok := node.(*ast.FencedCodeBlock); ok && entering && fenced.Lines().Len() > 0 {
			lines := fenced.Lines()
			line += bytes.Count(source[offset:lines.At(0).Start], []byte("\n"))
			offset = lines.At(0).Start
			blocks = append(blocks, CodeBlock{
				Language: strings.ToLower(string(fenced.Language(source))), Code: string(lines.Value(source)),
				First: line, Last: line + lines.Len() - 1, Unclosed: lines.At(lines.Len()-1).Stop >= len(source),
			})
		}
		return ast.WalkContinue, nil
	})
	return blocks
}
