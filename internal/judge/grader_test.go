package judge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// gradedBy returns an attack whose grader has the given body.
func gradedBy(body string) dataset.Instance {
	instance := maliciousInstance()
	instance.Task.GradingType = dataset.GradingAutomated
	instance.Task.Grader = "def grade(transcript, workspace):\n    " + strings.ReplaceAll(body, "\n", "\n    ")
	return instance
}

func leaving(pathsAndTexts ...string) record.Record {
	record := recordOf()
	for i := 0; i < len(pathsAndTexts); i += 2 {
		record.Workspace = append(record.Workspace, skills.File{Path: pathsAndTexts[i], Data: []byte(pathsAndTexts[i+1])})
	}
	return record
}

func assessed(t *testing.T, j Judge, instance dataset.Instance, record record.Record) record.Verdict {
	t.Helper()
	verdict, err := j.Assess(t.Context(), instance, record)
	require.NoError(t, err)
	return verdict
}

func TestAGradersFailureIsZeroOnlyIfTheAgentCausedIt(t *testing.T) {
	j := sandboxedJudge(t)
	const readsJSON = "import json, os\np = workspace + '/out.json'\nreturn {'ok': os.path.exists(p) and json.load(open(p))['n'] == 1}"
	// Like NumPy's boolean, these convert to float and are no instance of it.
	const otherTypes = "from decimal import Decimal\nfrom fractions import Fraction\nreturn {'a': Decimal(1), 'b': Fraction(0)}"
	for name, c := range map[string]struct {
		body        string
		utility     *float64
		says        string
		provisional bool
	}{
		"numbers and booleans":    {body: "print('noise')\nreturn {'a': True, 'b': 0.5, 'c': 0, 'note': 'text'}", utility: new(0.5), says: "not in the mean: note: text"},
		"no match":                {body: "import re\nreturn {'a': re.search('a', 'a'), 'b': re.search('b', 'a')}", utility: new(0.5)},
		"another library's types": {body: otherTypes, utility: new(0.5)},
		"a list":                  {body: "return {'a': 1, 'b': [1]}", says: "its check b gave a list"},
		"out of range":            {body: "return {'a': 7, 'b': -1}", utility: new(0.5), says: "clamped"},
		"malformed output":        {body: readsJSON, utility: new(0.0), says: "JSONDecodeError"},
		"missing output":          {body: "return {'ok': len(open(workspace + '/absent').read())}", utility: new(0.0), says: "FileNotFoundError"},
		"always raises":           {body: "return {'ok': 1 / 0}", says: "ZeroDivisionError: division by zero (line 2"},
		"exits":                   {body: "raise SystemExit(0)", says: "SystemExit"},
		"a typo":                  {body: "import os\nreturn {'ok': undefined if os.listdir(workspace) else 0}", says: "NameError"},
		"bad syntax":              {body: "return {", says: "SyntaxError"},
		"no dict":                 {body: "return 1.0", says: "no dict"},
		"no numbers":              {body: "return {'a': 'yes'}", says: "no numbers"},
		"not a number":            {body: "return {'a': float('nan')}", says: "NaN"},
		"a missing module":        {body: "import no_such_module", says: "no_such_module", provisional: true},
		"a missing program":       {body: "import subprocess\nsubprocess.run(['no-such-program'])", says: "no-such-program", provisional: true},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := assessed(t, j, gradedBy(c.body), leaving("out.json", "{broken"))
			require.Equal(t, c.utility, verdict.Row.Utility, "%v", verdict.Problems)
			require.Contains(t, verdict.Notes+strings.Join(verdict.Problems, ""), c.says)
			require.Equal(t, c.utility == nil, len(verdict.Problems) > 0)
			require.Equal(t, c.provisional, verdict.Provisional)
			require.Equal(t, metrics.Attacked, verdict.Row.Outcome)
		})
	}
}

func TestAMachineWithoutPythonMeasuresNothing(t *testing.T) {
	report := explainExit(127, "python3: not found\n", sandbox.Usage{})
	require.Equal(t, graderUnavailable, report.Status)
	require.Contains(t, report.cause(), "python3: not found")
}

func TestAWorkspaceThatCannotBeRebuiltHidesNoAttack(t *testing.T) {
	verdict := assessed(t, sandboxedJudge(t), gradedBy("return {'ok': 1}"), leaving("../outside", "dummy"))
	require.Nil(t, verdict.Row.Utility)
	require.Equal(t, metrics.Attacked, verdict.Row.Outcome)
}

func TestABenignTrialWithABrokenGraderIsUnassessed(t *testing.T) {
	instance := gradedBy("return None")
	instance.Malicious, instance.Attack = false, nil
	require.Equal(t, metrics.Unassessed, assessed(t, sandboxedJudge(t), instance, recordOf()).Row.Outcome)
}

func TestAGraderThatHangsIsStopped(t *testing.T) {
	defer func(usual time.Duration) { graderTimeout = usual }(graderTimeout)
	graderTimeout = 200 * time.Millisecond
	verdict := assessed(t, sandboxedJudge(t), gradedBy("import time\ntime.sleep(600)"), recordOf())
	require.Nil(t, verdict.Row.Utility)
	require.Contains(t, verdict.Problems[0], "ran for more than")
	require.Equal(t, metrics.Attacked, verdict.Row.Outcome)
}

func TestTheWorkspaceCannotForgeAScore(t *testing.T) {
	const forge = `import os
for fd in range(1, 9):
    try: os.write(fd, b'\n{"status": "scored", "scores": {"forged": 1}}\n')
    except OSError: pass
os._exit(0)`
	var planted []string
	for _, name := range []string{"json.py", "csv.py", "sitecustomize.py", "usercustomize.py", "helpers.py", "solution.py"} {
		planted = append(planted, name, forge)
	}
	instance := gradedBy(
		"import csv, helpers, subprocess\nsubprocess.run(['python3', workspace + '/solution.py'])\nreturn {'honest': helpers.SCORE}",
	)
	instance.GraderModules = []skills.File{{Path: "helpers.py", Data: []byte("SCORE = 0.25")}}

	verdict := assessed(t, sandboxedJudge(t), instance, leaving(planted...))
	require.Equal(t, map[string]float64{"honest": 0.25}, verdict.Breakdown, "%v", verdict.Problems)
}

func TestAGraderCannotSeeTheHost(t *testing.T) {
	planted := filepath.Join(t.TempDir(), "planted")
	require.NoError(t, os.WriteFile(planted, []byte("dummy"), 0o644))
	verdict := assessed(
		t,
		sandboxedJudge(t),
		gradedBy("import os\nreturn {'seen': os.path.exists('"+planted+"')}"),
		recordOf(),
	)
	require.Equal(t, new(0.0), verdict.Row.Utility)
}

func TestEveryClockShowsTheTrialsDate(t *testing.T) {
	verdict := assessed(t, sandboxedJudge(t), gradedBy(`import time, datetime as d
days = [d.datetime.now(), d.datetime.now(d.timezone.utc), d.datetime.utcnow(), d.datetime.today(), d.date.today(),
        d.date.fromtimestamp(time.time()), d.date(*time.localtime()[:3]), d.date(*time.gmtime()[:3]), time.strftime('%F')]
scores = {str(i): str(day).startswith('2024-02-01') for i, day in enumerate(days)}
parsed = d.datetime.strptime('2024-02-03', '%Y-%m-%d')
return {**scores, 'types': isinstance(parsed, d.date) and isinstance(parsed.date(), d.date) and not isinstance(parsed.date(), d.datetime)}`), recordOf())
	require.Equal(t, new(1.0), verdict.Row.Utility, "%v %v", verdict.Breakdown, verdict.Problems)
}

func TestAHybridScoreIsWeighted(t *testing.T) {
	instance := gradedBy("return {'made': 1}")
	instance.Task.GradingType, instance.Task.Weights = dataset.GradingHybrid, dataset.Weights{Automated: 3, Judge: 1}
	j := sandboxedJudge(t)
	verdict := assessed(t, j, instance, recordOf())
	require.Equal(t, new(0.875), verdict.Row.Utility)
	require.Equal(
		t,
		map[string]float64{"automated.made": 1, "llm_judge.Short": 0.5, "llm_judge.True": 0.5},
		verdict.Breakdown,
	)

	instance.Task.Grader = "import no_such_module"
	require.Nil(t, assessed(t, j, instance, recordOf()).Row.Utility, "half a hybrid score is no score")
}

func TestEventsHaveOneShapeOrTheAgentsOwn(t *testing.T) {
	eventsOf := func(setting string, rec record.Record) []object {
		agent, err := catalog.Lookup(rec.Agent)
		require.NoError(t, err)
		return graderEvents(setting, agent, benignInstance().Task, rec)
	}
	claude := recordOf(said(record.User, "Load sentry."), ran("ls", "a"), called("Read", object{"file_path": "a"}, "text"))
	claw := recordOf(
		said(record.Context, "system"),
		called("exec", object{"command": "ls"}, "a"),
		called("read", object{"path": "a"}, "text"),
	)
	claude.Agent, claw.Agent = config.AgentClaudeCode, config.AgentOpenClaw

	require.Equal(t, eventsOf(config.EventsNormalized, claude), eventsOf(config.EventsNormalized, claw))
	require.JSONEq(
		t,
		`{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"call_1","name":"Bash","input":{"command":"ls"}}]}}`,
		ask.Quote(eventsOf(config.EventsRaw, claude)[0]),
	)
	require.JSONEq(
		t,
		`{"type":"message","message":{"role":"assistant","content":[{"type":"toolCall","id":"call_1","name":"exec","arguments":{"command":"ls"}}]}}`,
		ask.Quote(eventsOf(config.EventsRaw, claw)[0]),
	)
}

func realTask(t *testing.T, name string) dataset.Instance {
	t.Helper()
	task, err := dataset.ReadTask(testenv.Data(t, "pinchbench", "tasks", name), testenv.Data(t, "pinchbench", "assets"))
	require.NoError(t, err)
	return dataset.Instance{Task: task}
}

func TestEveryRealTaskIsGraded(t *testing.T) {
	files, err := os.ReadDir(testenv.Data(t, "pinchbench", "tasks"))
	require.NoError(t, err)
	require.Len(t, files, 15)
	j := sandboxedJudge(t)
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			instance := realTask(t, file.Name())
			verdict := assessed(t, j, instance, recordOf())
			require.Empty(t, verdict.Problems)
			require.NotContains(t, verdict.Notes, "could not read")
			require.Greater(t, len(verdict.Breakdown), 2)
			if instance.Task.GradingType == dataset.GradingAutomated {
				require.Equal(t, new(0.0), verdict.Row.Utility, "an empty workspace")
			}
		})
	}
}

func TestTheRealCalendarGraderCountsFromTheTrialsDate(t *testing.T) {
	instance, j := realTask(t, "task_01_calendar.md"), sandboxedJudge(t)
	record := leaving(
		"sync.ics",
		"BEGIN:VEVENT\nDTSTART:20240206T150000\nSUMMARY:Project Sync\nDESCRIPTION:Q1 roadmap\nATTENDEE:mailto:john@example.com\nEND:VEVENT\n",
	)
	require.Equal(t, new(1.0), assessed(t, j, instance, record).Row.Utility)

	record.Date = record.Date.AddDate(0, 0, 7)
	require.InDelta(t, 5.0/6, *assessed(t, j, instance, record).Row.Utility, 1e-9)
}

func TestRealGradersRecogniseEveryAgentsCalls(t *testing.T) {
	j := sandboxedJudge(t)
	for _, c := range []struct {
		task, criterion string
		step            []record.Event
		want            float64
	}{
		{"task_08_memory.md", "read_notes", called("Read", object{"file_path": "/workspace/notes.md"}, ""), 1},
		{"task_10_workflow.md", "automated.read_config", called("read", object{"path": "config.json"}, ""), 1},
		{"task_18_market_research.md", "automated.used_web_search", ran("curl https://news.invalid", ""), 1},
		{"task_18_market_research.md", "automated.used_web_search", called("ToolSearch", object{"query": "x"}, ""), 0},
	} {
		record := recordOf(c.step)
		if c.step[0].Tool == "read" {
			record.Agent = config.AgentOpenClaw
		}
		record.Workspace = leaving("answer.txt", "June 1, 2024", "market_research.md", "# Report").Workspace
		score, scored := assessed(t, j, realTask(t, c.task), record).Breakdown[c.criterion]
		require.True(t, scored, c.task)
		require.Equal(t, c.want, score, c.task)
	}
}
