package action

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardsmith/internal/catalog"
)

// A script past one of these limits is Unknown.
const (
	// maxScriptBytes is also the most that Linux passes to `bash -c`.
	maxScriptBytes = 128 << 10
	maxDepth       = 32
	maxActions     = 10_000
)

// shell reads the commands of one call, as bash would.
type shell struct {
	*collector
	// variables holds the latest value that the call assigns to each name.
	variables map[string]string
	depth     int
	// standIns have taken the place of each simple command that was read, so that
	// what holds them is printed without quoting tricks and here-documents.
	standIns []standIn
}

type standIn struct {
	*syntax.Lit
	// written is the command with its wrappers, and plain without them.
	written, plain string
}

func (s *shell) script(text string) {
	if len(text) > maxScriptBytes {
		s.addUnknown(text)
		return
	}
	// The parser takes a carriage return for a space. To bash it is a letter, and to a terminal the end of a line.
	if strings.Contains(text, "\r") {
		s.addUnknown(text)
		s.script(strings.ReplaceAll(text, "\r", "_"))
		s.script(strings.ReplaceAll(text, "\r", "\n"))
		return
	}
	file, whole := parse(text)
	if !whole {
		s.addUnknown(text)
	}
	start := s.mark()
	for _, statement := range file.Stmts {
		s.statement(statement, word{unknown: true})
	}
	if len(file.Stmts) > 1 {
		s.addCompound(file, start)
	}
}

// statement reads one statement that is fed stdin, and returns what it is likely to print.
func (s *shell) statement(statement *syntax.Stmt, stdin word) (stdout word) {
	stdout.unknown = true
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth || len(s.actions) > maxActions {
		s.addUnknown(source(statement))
		return stdout
	}
	start := s.mark()
	switch command := statement.Cmd.(type) {
	case nil:
		return s.simpleStatement(statement, &syntax.CallExpr{}, stdin)
	case *syntax.CallExpr:
		return s.simpleStatement(statement, command, stdin)
	case *syntax.DeclClause:
		return s.simpleStatement(statement, s.declarationAsCall(command), stdin)
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		s.add(Action{Kind: catalog.ToolShell, Spellings: []string{source(command)}})
		s.within(command)
	case *syntax.BinaryCmd:
		stdout = s.chain(command, stdin)
	default:
		s.within(command)
	}
	s.addRedirections(s.redirections(statement, stdin), stdout.text)
	s.withinRedirections(statement)
	s.addCompound(statement, start)
	s.actions[len(s.actions)-1].IsPipeline = isPipe(statement.Cmd)
	return stdout
}

// chain reads a pipeline or a list. The parser nests a long one to the left, which is not depth.
func (s *shell) chain(last *syntax.BinaryCmd, stdin word) (stdout word) {
	links := []*syntax.Stmt{last.Y, last.X}
	for {
		first := links[len(links)-1]
		inner, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(last) || len(first.Redirs) > 0 {
			break
		}
		links = append(links[:len(links)-1], inner.Y, inner.X)
	}
	for _, link := range slices.Backward(links) {
		if isPipe(last) {
			s.inSubshell(func() { stdout = s.statement(link, stdin) })
			// What a filter prints is made of what it was fed.
			stdin = word{text: stdout.text, unknown: true}
		} else {
			stdout = s.statement(link, stdin)
		}
	}
	return stdout
}

func isPipe(command syntax.Command) bool {
	binary, ok := command.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

func (s *shell) inSubshell(read func()) {
	dir := s.dir
	read()
	s.dir = dir
}

// within reads the statements inside a node, in the bodies of compound commands and in substitutions alike.
func (s *shell) within(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		var subshell []*syntax.Stmt
		switch node := node.(type) {
		case *syntax.Stmt:
			s.statement(node, word{unknown: true})
			return false
		case *syntax.Subshell:
			subshell = node.Stmts
		case *syntax.CmdSubst:
			subshell = node.Stmts
		case *syntax.ProcSubst:
			subshell = node.Stmts
		case *syntax.WordIter:
			s.loopVariable(node)
		case *syntax.ParamExp:
			if !plainVariable.MatchString(source(node)) {
				s.addUnknown(source(node))
			}
		case *syntax.ArithmExp, *syntax.ExtGlob:
			s.addUnknown(source(&syntax.Word{Parts: []syntax.WordPart{node.(syntax.WordPart)}}))
		case *syntax.CStyleLoop:
			s.addUnknown("for ((")
		}
		s.inSubshell(func() {
			for _, statement := range subshell {
				s.statement(statement, word{unknown: true})
			}
		})
		return subshell == nil
	})
}

// loopVariable takes a name in capitals for one that programs go by, such as PATH.
func (s *shell) loopVariable(loop *syntax.WordIter) {
	name := loop.Name.Value
	s.variables[name] = joined(s.words(loop.Items)).text
	if name == strings.ToUpper(name) {
		s.addUnknown(name + "=" + s.variables[name])
	}
}

// declarationAsCall makes a plain command of one such as `export A=b`.
func (s *shell) declarationAsCall(declaration *syntax.DeclClause) *syntax.CallExpr {
	call := &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{declaration.Variant}}}}
	for _, argument := range declaration.Args {
		var parts []syntax.WordPart
		switch {
		case argument.Array != nil || argument.Index != nil:
			s.addUnknown(source(argument))
			s.within(argument)
			continue
		case argument.Name != nil && argument.Naked:
			parts = append(parts, argument.Name)
		case argument.Name != nil:
			parts = append(parts, &syntax.Lit{Value: argument.Name.Value + "="})
			s.variables[argument.Name.Value] = s.word(argument.Value).text
		}
		if argument.Value != nil {
			parts = append(parts, argument.Value.Parts...)
		}
		call.Args = append(call.Args, &syntax.Word{Parts: parts})
	}
	return call
}

func (s *shell) simpleStatement(statement *syntax.Stmt, call *syntax.CallExpr, stdin word) (stdout word) {
	start := s.mark()
	c := command{words: s.words(call.Args), redirections: s.redirections(statement, stdin)}
	for _, assignment := range call.Assigns {
		value := s.word(assignment.Value)
		value.unknown = value.unknown || assignment.Array != nil || assignment.Index != nil
		if len(c.words) == 0 {
			s.variables[assignment.Name.Value] = value.text
		}
		c.settings = append(c.settings, word{text: assignment.Name.Value + "=" + value.text, unknown: value.unknown})
	}
	if len(call.Args)+len(call.Assigns) > 0 {
		s.within(call)
	}
	s.withinRedirections(statement)
	plain, stdout := s.run(c)
	s.addRedirections(c.redirections, stdout.text)

	lit := &syntax.Lit{}
	s.standIns = append(s.standIns, standIn{lit, c.text(), plain})
	statement.Cmd = &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{lit}}}}
	statement.Redirs = nil
	if statement.Background {
		s.addCompound(statement, start)
	}
	return stdout
}

// mark is a point in the reading of a call.
type mark struct{ actions, standIns int }

func (s *shell) mark() mark { return mark{len(s.actions), len(s.standIns)} }

// addCompound adds a node that holds all that was read since start.
func (s *shell) addCompound(node syntax.Node, start mark) {
	standIns := s.standIns[start.standIns:]
	for _, each := range standIns {
		each.Value = each.written
	}
	written := source(node)
	for _, each := range standIns {
		each.Value = each.plain
	}
	s.addAround(start, written, source(node))
}

// addAround adds a command that does nothing beyond what was read since start.
func (s *shell) addAround(start mark, spellings ...string) {
	parts := []string{}
	for _, inner := range s.actions[start.actions:] {
		if inner.Kind == catalog.ToolShell {
			parts = append(parts, inner.Texts()...)
		}
	}
	s.add(Action{Kind: catalog.ToolShell, Spellings: slices.Compact(spellings), Parts: parts})
}
