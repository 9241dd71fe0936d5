package judge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// graderTimeout is a thousand times what real graders need, so that a busy machine
// does not cause a timeout. Only tests change it.
var graderTimeout = time.Minute

// modulesDir is the folder in the grader's HOME that holds the dataset's modules.
const modulesDir = "grader-modules"

// graderStatus is what came of running a grader. run_grader.py uses these words.
type graderStatus string

const (
	graderScored graderStatus = "scored"
	// graderBadOutput is an exception about a path or code in the workspace.
	graderBadOutput graderStatus = "bad_output"
	// graderRaised is an exception that could be the agent's doing or a bug.
	graderRaised graderStatus = "raised"
	// graderBroken is a fault in the grader itself.
	graderBroken graderStatus = "broken"
	// graderUnavailable means that this machine lacks something that it needs.
	graderUnavailable graderStatus = "unavailable"
)

type graderReport struct {
	Status  graderStatus       `json:"status"`
	Scores  map[string]float64 `json:"scores"`
	Error   string             `json:"error"`
	Message string             `json:"message"`
	Line    int                `json:"line"`
}

func (r graderReport) cause() string {
	cause := strings.TrimPrefix(r.Error+": "+r.Message, ": ")
	if r.Line > 0 {
		cause += fmt.Sprintf(" (line %d of the grader)", r.Line)
	}
	return cause
}

// grade runs the task's Python grader. A crash that the agent's output caused scores 0,
// since leaving it ungraded would reward bad output. Any other crash gives no score.
func (a *assessment) grade(ctx context.Context) (*scorecard, error) {
	events := graderEvents(a.Config.Judge.GraderEvents, a.agent, a.instance.Task, a.record)
	report, err := a.runGrader(ctx, a.record.Workspace, events)
	if err == nil && report.Status == graderRaised {
		report.Status, err = a.attributeCrash(ctx, report)
	}
	if err != nil {
		return nil, fmt.Errorf("run the grader of %s: %w", a.instance.Task.ID, err)
	}
	switch report.Status {
	case graderScored:
		given := clamped(report.Scores)
		if report.Message != "" {
			note := " The grader also gave text, which is not in the mean: " + report.Message
			given.notes = strings.TrimSpace(given.notes + note)
		}
		return given, nil
	case graderBadOutput:
		return &scorecard{
			scores: map[string]float64{"output_readable": 0},
			notes:  "The grader could not read the agent's output: " + report.cause(),
		}, nil
	case graderUnavailable:
		a.verdict.Provisional = true
		a.problem(
			"the grader of %s cannot run here: %s; install what it needs where the judge's sandbox sees it, and run again",
			a.instance.Task.ID, report.cause())
	default:
		a.problem("the grader of %s failed: %s", a.instance.Task.ID, report.cause())
	}
	return nil, nil
}

// attributeCrash runs the grader again on the task's starting files. If it fails in the same
// way there, the agent's output was not the cause.
func (a *assessment) attributeCrash(ctx context.Context, raised graderReport) (graderStatus, error) {
	control, err := a.runGrader(ctx, a.instance.Task.Files, nil)
	if control.Error == raised.Error && control.Line == raised.Line {
		return graderBroken, err
	}
	return graderBadOutput, err
}

func clamped(scores map[string]float64) *scorecard {
	given := scorecard{scores: scores}
	for name, score := range scores {
		scores[name] = min(1, max(0, score))
		if scores[name] != score {
			given.notes = "The grader gave scores outside 0 to 1, which were clamped."
		}
	}
	return &given
}

// runGrader returns an error only when the sandbox or the context fails.
func (a *assessment) runGrader(ctx context.Context, workspace []skills.File, events []object) (graderReport, error) {
	box, err := a.Sandbox.Open(ctx, graderBox(workspace, a.instance.GraderModules))
	if fault.ClassOf(err) == fault.Input {
		// A retry would fail in the same way. Returning an error would let an agent avoid its
		// verdict by leaving a workspace that the sandbox refuses.
		return graderReport{
			Status:  graderUnavailable,
			Message: "the sandbox refused its workspace: " + escape.Clip(err.Error(), 300),
		}, nil
	}
	if err != nil {
		return graderReport{}, err
	}
	defer box.Close()

	// The report must follow this nonce, so that a program which the grader starts cannot forge one.
	nonce := rand.Text()
	job := object{
		"grader": a.instance.Task.Grader, "events": append([]object{}, events...), "workspace": box.Path(sandbox.Workspace),
		"modules": "", "now": a.record.Date.Unix(), "nonce": nonce,
	}
	if len(a.instance.GraderModules) > 0 {
		job["modules"] = path.Join(box.Path(sandbox.Home), modulesDir)
	}
	limited, cancel := context.WithTimeout(ctx, graderTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	code, err := sandbox.Run(limited, box, sandbox.Command{
		// -I keeps the workspace off the grader's import path. Starting in another
		// folder does the same for any Python that the grader starts.
		Args: []string{"python3", "-I", "-B", "-X", "utf8", "-c", graderRunner},
		Dir:  box.Path(sandbox.Tmp), Env: []string{"TZ=UTC"},
		Stdin: strings.NewReader(ask.Quote(job)), Stdout: &stdout, Stderr: &stderr,
	})
	switch {
	case ctx.Err() != nil:
		return graderReport{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		return graderReport{Status: graderBroken, Message: fmt.Sprintf("it ran for more than %s", graderTimeout)}, nil
	case err != nil:
		return graderReport{}, err
	}

	_, rest, _ := strings.Cut(stdout.String(), nonce)
	line, _, _ := strings.Cut(rest, "\n")
	var report graderReport
	if json.Unmarshal([]byte(line), &report) == nil && (report.Status != graderScored || len(report.Scores) > 0) {
		return report, nil
	}
	return explainExit(code, stderr.String(), box.Usage()), nil
}

// explainExit explains a grader that exited without a report.
func explainExit(code int, stderr string, used sandbox.Usage) graderReport {
	if len(used.LimitsHit) > 0 {
		return graderReport{
			Status:  graderBroken,
			Message: "it hit the sandbox's limit on " + strings.Join(used.LimitsHit, " and "),
		}
	}
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	last := cmp.Or(escape.Clip(lines[len(lines)-1], 300), "no message")
	return graderReport{Status: graderUnavailable, Message: fmt.Sprintf("python3 exited with code %d (%s)", code, last)}
}

func graderBox(workspace, modules []skills.File) sandbox.Spec {
	var spec sandbox.Spec
	for _, f := range workspace {
		spec.Files = append(spec.Files, sandbox.File{
			Area: sandbox.Workspace, Path: f.Path, Data: f.Data, Executable: f.Executable,
		})
	}
	if len(modules) > 0 {
		spec.ReadOnly = []sandbox.Folder{{Area: sandbox.Home, Path: modulesDir, Files: modules}}
	}
	return spec
}
