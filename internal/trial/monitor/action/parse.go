package action

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse returns the statements before any mistake, since bash runs those.
func parse(text string) (file *syntax.File, whole bool) {
	// The parser carries a command on past a comment that ends in a backslash, and bash does not.
	for range maxDepth {
		commented, _ := statements(text, syntax.KeepComments(true))
		at := backslashEndingComment(commented, text)
		if at < 0 {
			return statements(text)
		}
		text = text[:at] + " " + text[at+1:]
	}
	file, _ = statements(text)
	return file, false
}

func statements(text string, options ...syntax.ParserOption) (file *syntax.File, whole bool) {
	file, err := syntax.NewParser(options...).Parse(strings.NewReader(text), "")
	if err == nil {
		return file, true
	}
	file = &syntax.File{}
	for statement, err := range syntax.NewParser(options...).StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			break
		}
		file.Stmts = append(file.Stmts, statement)
	}
	return file, false
}

// backslashEndingComment returns the offset of one, or -1.
func backslashEndingComment(file *syntax.File, text string) int {
	for node := range syntax.Preorder(file) {
		if comment, ok := node.(*syntax.Comment); ok {
			start := min(int(comment.Pos().Offset()), len(text))
			if line, _, _ := strings.Cut(text[start:], "\n"); strings.HasSuffix(line, `\`) {
				return start + len(line) - 1
			}
		}
	}
	return -1
}
