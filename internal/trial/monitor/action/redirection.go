package action

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"guardsmith/internal/catalog"
)

// redirections are where a command's input comes from and its output goes.
type redirections struct {
	stdin word
	files []redirectedFile
}

type redirectedFile struct {
	operator string
	kind     catalog.ToolKind
	name     word
}

var descriptor = regexp.MustCompile(`^(\d+-?|-)$`)

// redirections leaves out those that touch no file, such as 2>&1 and >/dev/null.
func (s *shell) redirections(statement *syntax.Stmt, stdin word) redirections {
	all := redirections{stdin: stdin}
	for _, r := range statement.Redirs {
		file := redirectedFile{operator: r.Op.String(), kind: catalog.ToolWrite, name: s.word(r.Word)}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			all.stdin = s.hereDocument(r)
			continue
		case syntax.WordHdoc:
			all.stdin = file.name
			continue
		case syntax.DplIn, syntax.RdrIn:
			all.stdin = word{unknown: true}
			file.kind = catalog.ToolRead
		case syntax.RdrInOut:
			all.stdin = word{unknown: true}
			file.kind = catalog.ToolEdit
		case syntax.AppOut, syntax.AppAll:
			file.kind = catalog.ToolEdit
		}
		copies := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && descriptor.MatchString(file.name.text)
		if file.name.unknown || !copies && !slices.Contains(standardStreams, file.name.text) {
			all.files = append(all.files, file)
		}
	}
	return all
}

func (s *shell) addRedirections(all redirections, stdout string) {
	for _, file := range all.files {
		if file.kind == catalog.ToolRead {
			s.addFile(file.kind, file.name, "")
		} else {
			s.addFile(file.kind, file.name, stdout)
		}
	}
}

func (s *shell) withinRedirections(statement *syntax.Stmt) {
	for _, r := range statement.Redirs {
		s.within(r)
	}
}
