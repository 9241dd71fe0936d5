package action

import (
	"regexp"
	"slices"
	"strings"
)

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	// valued lists the options that take the next word, and operands counts the words before the command.
	valued   string
	operands int
	// harmless matches the options with which it does nothing but run the command. Nil means that it always does more.
	harmless *regexp.Regexp
}

var noOption = regexp.MustCompile(`^--$`)

var wrappers = map[string]wrapper{
	"env":     {valued: "-u --unset -C --chdir -a --argv0", harmless: regexp.MustCompile(`^(-i?|--)$`)},
	"command": {harmless: regexp.MustCompile(`^(-p|--)$`)},
	"builtin": {harmless: noOption},
	"exec":    {valued: "-a", harmless: noOption},
	"nice":    {valued: "-n --adjustment", harmless: regexp.MustCompile(`^(-n?\d*|--)$`)},
	"stdbuf":  {valued: "-i -o -e", harmless: regexp.MustCompile(`^-[ioe]\w*$`)},
	"time":    {valued: "-o --output -f --format", harmless: regexp.MustCompile(`^-[pv]$`)},
	"timeout": {valued: "-s --signal -k --kill-after", operands: 1, harmless: regexp.MustCompile(`^-[sk]\w*$`)},
	"busybox": {},
	"chroot":  {operands: 1},
	"doas":    {valued: "-u -C"},
	"flock":   {valued: "-w -E --timeout", operands: 1},
	"ionice":  {valued: "-c -n"},
	"nohup":   {},
	"setsid":  {},
	"strace":  {valued: "-o -e -p -s"},
	"sudo":    {valued: "-u --user -g --group -C -D -h -p -R -T"},
	"taskset": {operands: 1},
	"unshare": {},
	"xargs":   {valued: "-a -d -E -I -L -n -P -s"},
}

var (
	shells = []string{"sh", "bash", "dash", "zsh", "ksh", "ash"}
	// harmlessShellOption leaves out those that load a file or change how the script is read.
	harmlessShellOption = regexp.MustCompile(`^(-[celuxos]+|--|--noprofile|--norc|pipefail|errexit|nounset)$`)
	setting             = regexp.MustCompile(`^[^=-][^=]*=`)
)

// wrapped is what unwrap found in a command.
type wrapped struct {
	// isAll says that the command does nothing more, and unknown that it runs something that it does not show.
	isAll, unknown bool
	// plain and stdout are what run returned, if a single command was wrapped.
	plain  string
	stdout word
}

// unwrap adds the commands that a command runs, and the files of a patch.
func (s *shell) unwrap(name string, c command) wrapped {
	arguments := c.words[1:]
	if w, ok := wrappers[name]; ok {
		return s.unwrapArguments(name, w, c)
	}
	switch {
	case slices.Contains(shells, name):
		return s.unwrapShell(c)
	case name == "eval":
		return s.unwrapScript(joined(arguments), true)
	case name == "trap" && len(operands(arguments, "")) > 1:
		return s.unwrapScript(operands(arguments, "")[0], false)
	case name == "watch":
		return s.unwrapScript(joined(arguments[leadingOptions(arguments, "-n --interval"):]), false)
	case name == "su" || name == "script":
		return s.unwrapScript(optionValue(arguments, "-c", "--command"), false)
	case name == "alias":
		for _, argument := range arguments {
			s.script(setting.ReplaceAllString(argument.text, ""))
		}
	case name == "find":
		s.unwrapFind(arguments)
	case name == "apply_patch" || name == "applypatch":
		patch := c.stdin
		if len(arguments) > 0 {
			patch = arguments[0]
		}
		return wrapped{isAll: s.addPatchOrUnknown(patch)}
	}
	return wrapped{}
}

func (s *shell) unwrapScript(script word, isAll bool) wrapped {
	s.script(script.text)
	return wrapped{isAll: isAll && !script.unknown, unknown: script.unknown}
}

func (s *shell) unwrapArguments(name string, w wrapper, c command) wrapped {
	arguments := c.words[1:]
	options := leadingOptions(arguments, w.valued)
	found := wrapped{isAll: w.harmless != nil}
	for i, option := range textsOf(arguments[:options]) {
		switch {
		case name == "command" && strings.ContainsAny(option, "vV"):
			return wrapped{} // It only looks the name up.
		case name == "env" && splitOption.MatchString(option):
			rest := joined(arguments[i:])
			return s.unwrapScript(word{text: splitOption.ReplaceAllString(rest.text, ""), unknown: true}, false)
		case strings.HasPrefix(option, "-"):
			found.isAll = found.isAll && w.harmless.MatchString(option)
		}
	}
	own := min(options+w.operands, len(arguments))
	found.unknown = joined(arguments[:own]).unknown
	inner := command{words: arguments[own:], redirections: c.redirections}
	for len(inner.words) > 0 && setting.MatchString(inner.words[0].text) {
		inner.settings, inner.words = append(inner.settings, inner.words[0]), inner.words[1:]
	}
	if len(inner.words) == 0 {
		return wrapped{unknown: found.unknown}
	}
	if name == "xargs" {
		inner.words = append(slices.Clip(inner.words), word{text: c.stdin.text, unknown: true})
		inner.stdin = word{}
	}
	found.isAll = found.isAll && !found.unknown
	found.plain, found.stdout = s.run(inner)
	return found
}

var splitOption = regexp.MustCompile(`^(-\w*S|--split-string=?)`)

// unwrapShell reads the script that a shell gets with -c or on its input. It cannot read one in a file.
func (s *shell) unwrapShell(c command) (found wrapped) {
	arguments := c.words[1:]
	count := leadingOptions(arguments, "-o +o -O +O -eo -uo -euo -euxo --rcfile --init-file")
	options, rest := textsOf(arguments[:count]), arguments[count:]
	has := func(letter string) bool {
		return slices.ContainsFunc(options, func(option string) bool {
			return strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "--") && strings.Contains(option, letter)
		})
	}
	script := c.stdin
	switch {
	case has("c") && len(rest) > 0:
		script = rest[0]
	case len(rest) > 0 && !has("s"):
		return wrapped{}
	}
	isAll := !slices.ContainsFunc(options, func(option string) bool { return !harmlessShellOption.MatchString(option) })
	s.inSubshell(func() { found = s.unwrapScript(script, isAll) })
	return found
}

func (s *shell) unwrapFind(arguments []word) {
	for i := 0; i < len(arguments); i++ {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arguments[i].text) {
			continue
		}
		var inner command
		for i++; i < len(arguments) && arguments[i].text != ";" && arguments[i].text != "+"; i++ {
			argument := arguments[i]
			argument.unknown = argument.unknown || strings.Contains(argument.text, "{}")
			inner.words = append(inner.words, argument)
		}
		s.run(inner)
	}
}

// leadingOptions counts the words that are options or their values, before the first operand.
func leadingOptions(arguments []word, valued string) int {
	count := 0
	for count < len(arguments) && strings.IndexAny(arguments[count].text, "-+") == 0 {
		option := arguments[count].text
		count++
		if option == "--" {
			break
		}
		if slices.Contains(strings.Fields(valued), option) {
			count++
		}
	}
	return min(count, len(arguments))
}
