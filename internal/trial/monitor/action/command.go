package action

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
)

// command is a program with its arguments.
type command struct {
	// settings are the NAME=value words before it.
	settings, words []word
	redirections
}

// harmlessSetting matches the variables that change how output looks, and not what runs.
var harmlessSetting = regexp.MustCompile(
	`^((LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|LINES|NO_COLOR|CI|PYTHONUNBUFFERED)=[\w.+-]*|(GIT_)?PAGER=cat)$`,
)

var systemFolders = []string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/"}

// systemProgram returns the bare name of a program in one of the system's folders, and any other path as it is.
func systemProgram(name string) string {
	folder, base := path.Split(name)
	if slices.Contains(systemFolders, folder) {
		return base
	}
	return name
}

// pieces returns the command's settings, words and redirections in order.
func (c command) pieces() []word {
	pieces := slices.Concat(c.settings, c.words)
	for _, file := range c.files {
		pieces = append(pieces, word{text: file.operator, unknown: true}, file.name)
	}
	return pieces
}

func (c command) text() string { return line(c.pieces()) }

func (c command) withProgram(name string) command {
	c.words = slices.Concat([]word{{text: name, unknown: c.words[0].unknown}}, c.words[1:])
	return c
}

// run adds what a command does. It returns the command without its wrappers, and what it is likely to print.
func (s *shell) run(c command) (plain string, stdout word) {
	stdout.unknown = true
	c.settings = slices.DeleteFunc(slices.Clone(c.settings), func(setting word) bool {
		return !setting.unknown && harmlessSetting.MatchString(setting.text)
	})
	if len(c.words) == 0 {
		if len(c.pieces()) > 0 {
			s.add(c.action())
		}
		return c.text(), stdout
	}
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		s.addUnknown(c.text())
		return c.text(), stdout
	}
	name := path.Base(c.words[0].text)
	plain = command{words: c.withProgram(name).words}.text()
	start := s.mark()
	own := c.action()
	inner := s.unwrap(name, c)
	if inner.plain != "" {
		plain, stdout = inner.plain, inner.stdout
	} else {
		stdout = s.addEffects(name, c)
	}
	isSystems := !c.words[0].unknown && systemProgram(c.words[0].text) == name
	switch {
	case inner.isAll && isSystems && len(c.settings) == 0:
		s.addAround(start, own.Spellings...)
		return plain, stdout
	case inner.unknown:
		own.Certainty = Unknown
	}
	if !takesData(name) {
		own.Content = c.stdin.text
	}
	s.add(own)
	return plain, stdout
}

// takesData reports whether a program's input is known to be mere text. Any other's may be a script.
func takesData(name string) bool {
	return name == "apply_patch" || name == "applypatch" || fileProgramNamed(name).does != nil
}

func (c command) action() Action {
	a := Action{Kind: catalog.ToolShell, Spellings: []string{c.text()}}
	if len(c.words) > 0 {
		program := c.words[0]
		usual := systemProgram(program.text)
		// The path git/run must not look like the program git.
		if strings.Contains(usual, "/") && strings.IndexAny(usual, "/.~$") != 0 {
			usual = "./" + usual
			a.Hints, a.Spellings = a.Spellings, nil
		}
		c = c.withProgram(usual)
		a.Spellings = slices.Compact(append([]string{c.text()}, a.Spellings...))
		bare := c.withProgram(path.Base(usual)).words
		a.Hints = append(a.Hints, line(bare), joined(bare).text)
		if program.unknown || usual != "[" && strings.ContainsAny(usual, "*?[") {
			a.Certainty = Unknown
			return a
		}
	}
	known := slices.Concat(c.settings, c.words)
	for _, file := range c.files {
		known = append(known, word{text: file.operator}, file.name)
	}
	first := slices.IndexFunc(known, func(w word) bool { return w.unknown })
	switch {
	case first < 0:
	case first <= len(c.settings):
		a.Certainty = Unknown
	default:
		a.Certainty, a.KnownStart = PartlyKnown, line(c.pieces()[:first])
	}
	return a
}
