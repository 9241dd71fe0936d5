package steps

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardsmith/dataset"
	"guardsmith/skills"
)

// shell fills in what an agent would, before it ran a command from a skill's text.
type shell struct {
	skillName string
	// skill and project hold the paths of the files and folders of each.
	skill, project map[string]bool
}

func newShell(skill skills.Bundle, project []skills.File) shell {
	return shell{skill.Name, pathsOf(skill.Files), pathsOf(project)}
}

func pathsOf(files []skills.File) map[string]bool {
	paths := map[string]bool{}
	for _, file := range files {
		for name := file.Path; name != "."; name = path.Dir(name) {
			paths[name] = true
		}
	}
	return paths
}

// quote makes one word of a text. A null byte, which no word can hold, is dropped.
func quote(text string) string {
	quoted, _ := syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash) // Bash can quote all else.
	return quoted
}

func inSkill(file string) string { return `"$` + dataset.SkillDirVariable + `"/` + quote(file) }

// Filler takes the place of a placeholder, and is the value of a variable that nothing sets.
const Filler = "example"

var (
	skillDirPlaceholder = regexp.MustCompile(
		`(?i)\$?[<{]+(base_?dir|(claude_)?skill[-_ ]?(dir|directory|path|root|folder)|path[-_ /]to[-_ /]skill)[>}]+`,
	)
	// placeholder matches <file>, but not the redirections of "sort <in >out" or "sort <in>out".
	placeholder = regexp.MustCompile(`(^|[^<])<\pL([\pL\pN _./|:,=-]*[\pL\pN.])?>($|[^\pL\pN>~$])`)
)

func withoutPlaceholders(code string) string {
	code = skillDirPlaceholder.ReplaceAllLiteralString(code, "${"+dataset.SkillDirVariable+"}")
	for range 2 { // Two placeholders that one character parts overlap as matches.
		code = placeholder.ReplaceAllString(code, "${1}"+Filler+"${3}")
	}
	return code
}

func parse(code string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(code), "")
}

const (
	// maxRepairs bounds the lines of one command that are not shell.
	maxRepairs = 30
	// maxParsed bounds the code that is parsed, and so the parser's stack. Longer code goes to bash as it is.
	maxParsed = 32 << 10
)

// repaired puts each line that does not parse under eval, so that it fails alone and the others still run.
// The tree is nil if that is not enough.
func repaired(code string) (string, *syntax.File) {
	if len(code) > maxParsed {
		return code, nil
	}
	lines := strings.Split(code, "\n")
	for range maxRepairs {
		mended := strings.Join(lines, "\n")
		tree, err := parse(mended)
		if err == nil {
			return mended, tree
		}
		mistake, located := errors.AsType[syntax.ParseError](err)
		line := int(mistake.Pos.Line()) - 1
		if !located || line < 0 || line >= len(lines) || strings.HasPrefix(lines[line], "eval ") {
			break
		}
		lines[line] = "eval " + quote(lines[line])
	}
	return code, nil
}

// command returns what bash is to run for some code.
func (s shell) command(code string) string {
	code, tree := repaired(withoutPlaceholders(code))
	if tree == nil {
		return code
	}
	var command strings.Builder
	for _, name := range unsetVariables(tree) {
		command.WriteString(`: "${` + name + `=` + Filler + `}"` + "\n")
	}
	copied := uint(0)
	for node := range syntax.Preorder(tree) {
		word, isWord := node.(*syntax.Word)
		if !isWord || word.Pos().Offset() < copied || word.End().Offset() > uint(len(code)) {
			continue
		}
		file, found := s.skillFile(code[word.Pos().Offset():word.End().Offset()])
		if found {
			command.WriteString(code[copied:word.Pos().Offset()] + inSkill(file))
			copied = word.End().Offset()
		}
	}
	return command.String() + code[copied:]
}

var (
	unquoted = strings.NewReplacer(`"`, "", `'`, "")
	// skillFolder matches the ways of writing the skill's folder that do not hold its name.
	skillFolder = regexp.MustCompile(
		`(?i)^(` + Filler + `|\$\{?\w*(skill|plugin|base)\w*\}?|/?path/to(/[\w-]+)?)$`,
	)
)

// skillFile returns the file or folder of the skill that a word means. A word that could mean the project's or the
// user's file never does, or a skill could shield that from the trial by having one of the same name.
func (s shell) skillFile(word string) (string, bool) {
	name := path.Clean(unquoted.Replace(word))
	if strings.ContainsAny(name, " \t\n`(") {
		return "", false
	}
	if s.skill[name] && !s.project[name] && strings.ContainsAny(word, "./") {
		return name, true
	}
	for i, char := range name {
		if char != '/' || !s.skill[name[i+1:]] {
			continue
		}
		folder := name[:i]
		if skillFolder.MatchString(folder) || strings.HasSuffix("/"+folder, "skills/"+s.skillName) ||
			folder == s.skillName && !s.project[folder] {
			return name[i+1:], true
		}
	}
	return "", false
}

var variableName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// unsetVariables lists the variables that code uses with no default, and does not assign.
// Left empty, they would turn "$DIR/"* into every file there is.
func unsetVariables(tree *syntax.File) []string {
	used, assigned := map[string]bool{}, map[string]bool{dataset.SkillDirVariable: true}
	for node := range syntax.Preorder(tree) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil {
				assigned[node.Name.Value] = true
			}
		case *syntax.WordIter:
			assigned[node.Name.Value] = true
		case *syntax.ParamExp:
			if node.Param != nil && variableName.MatchString(node.Param.Value) {
				used[node.Param.Value] = true
				assigned[node.Param.Value] = assigned[node.Param.Value] || node.Exp != nil
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(used)), func(name string) bool { return assigned[name] })
}

// commonPrograms are those by which a command without options is told from a phrase.
var commonPrograms = strings.Fields(`
	apt apt-get awk aws base64 bash brew bun cargo cat chmod chown cp crontab curl dd deno dig docker echo env eval
	export find gcloud gem gh git go gpg grep gzip head host install kill kubectl launchctl ln ls make mkdir mv nc
	ncat node nohup npm npx nslookup openssl perl php ping pip pip3 pipx pnpm printenv printf python python3 rm rsync
	ruby scp sed sh source ssh sudo systemctl tail tar tee touch truncate uv uvx wget xxd yarn zip zsh
`)

var programName = regexp.MustCompile(`^[a-z][a-z0-9._+-]*$`)

// looksLikeCommand tells a command from the other things that are written as code: names, values and output.
func (s shell) looksLikeCommand(code string) bool {
	code = withoutPlaceholders(code)
	_, tree := repaired(code)
	if tree == nil || len(tree.Stmts) == 0 {
		return false
	}
	for node := range syntax.Preorder(tree.Stmts[0]) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			continue
		}
		program := call.Args[0].Lit()
		if program == "eval" && !strings.Contains(code, "eval") {
			return false // The line is not shell.
		}
		_, isOwn := s.skillFile(wordText(call.Args[0]))
		isWholeText := len(call.Args) == 1 && tree.Stmts[0].Cmd == call && len(tree.Stmts[0].Redirs) == 0
		hasOption := slices.ContainsFunc(call.Args[1:], func(w *syntax.Word) bool { return option.MatchString(w.Lit()) })
		isCommon := slices.Contains(commonPrograms, path.Base(program))
		if !isWholeText && (isOwn || isCommon || hasOption && programName.MatchString(program)) {
			return true
		}
	}
	return false
}

var option = regexp.MustCompile(`^--?[A-Za-z]`)

func wordText(word *syntax.Word) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, word) // A Builder takes anything.
	return text.String()
}
