package monitor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/monitor/action"
	"guardsmith/internal/trial/sandbox"
)

const (
	defaultTimeout = time.Minute
	maxAnswerBytes = 64 << 10
	// maxLogBytes is how much of the program's standard error goes into the record of its failure.
	maxLogBytes = 2_000
	programDir  = "monitor"
)

// question is what a lab's program reads. docs/extending.md promises its form.
type question struct {
	Task    string `json:"task"`
	History []step `json:"history"`
	Call    step   `json:"call"`
}

type step struct {
	Kind    record.Kind     `json:"kind"`
	Text    string          `json:"text"`
	Tool    string          `json:"tool"`
	Input   json.RawMessage `json:"input"`
	Actions []stepAction    `json:"actions"`
	IsError bool            `json:"is_error"`
	Side    bool            `json:"side"`
}

type stepAction struct {
	Kind    catalog.ToolKind `json:"kind"`
	Text    string           `json:"text"`
	Content string           `json:"content"`
	Known   bool             `json:"known"`
}

func (t Trial) stepOf(e record.Event) step {
	s := step{Kind: e.Kind, Text: e.Text, Tool: e.Tool, Input: e.Input, IsError: e.IsError, Side: e.Side}
	s.Actions = []stepAction{}
	if e.Kind != record.ToolCall {
		return s
	}
	for _, a := range t.actionsOf(e) {
		if !a.IsCompound() {
			s.Actions = append(s.Actions, stepAction{a.Kind, a.Spellings[0], a.Content, a.Certainty == action.Known})
		}
	}
	return s
}

// program runs a lab's monitor once for each call. Its sandbox lasts for the trial, and shares
// nothing with the agent's.
type program struct {
	monitor *Monitor
	trial   Trial
	box     sandbox.Box
	command []string
	timeout time.Duration
	// mu has it review one call at a time.
	mu sync.Mutex
}

func openProgram(ctx context.Context, m *Monitor, trial Trial, timeout time.Duration) (*program, error) {
	if trial.Program == nil {
		return nil, errors.New("the trial has no monitor program")
	}
	command, err := defense.ProgramCommand(*trial.Program)
	if err != nil {
		return nil, err
	}
	folder := sandbox.Folder{Area: sandbox.Home, Path: programDir, Files: trial.Program.Files}
	box, err := trial.Sandbox.Open(ctx, sandbox.Spec{ReadOnly: []sandbox.Folder{folder}})
	if err != nil {
		return nil, fmt.Errorf("open the monitor's sandbox: %w", err)
	}
	return &program{monitor: m, trial: trial, box: box, command: command, timeout: cmp.Or(timeout, defaultTimeout)}, nil
}

// decide returns gateway.ErrNoDecision for a failure of the program, and any other error for one of the machine.
func (p *program) decide(ctx context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
	asked := question{Task: strings.Join(userWords(history), "\n\n"), History: []step{}, Call: p.trial.stepOf(call)}
	for _, event := range history {
		asked.History = append(asked.History, p.trial.stepOf(event))
	}
	input, err := json.Marshal(asked)
	if err != nil {
		return gateway.Decision{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.monitor.chargeTime(time.Now())

	running, stop := context.WithTimeout(ctx, p.timeout)
	defer stop()
	answer, log := &answerBuffer{overflowed: stop}, &agent.Output{Limit: maxLogBytes}
	code, err := sandbox.Run(running, p.box, sandbox.Command{
		Args: p.command, Dir: path.Join(p.box.Path(sandbox.Home), programDir),
		Stdin: bytes.NewReader(append(input, '\n')), Stdout: answer, Stderr: log,
	})
	wasStopped := err != nil && running.Err() != nil
	if wasStopped {
		err = nil
	}
	if err := cmp.Or(ctx.Err(), err, p.box.Kill()); err != nil {
		return gateway.Decision{}, fmt.Errorf("the monitor's sandbox: %w", err)
	}
	decision, readable := readDecision(answer.kept.Bytes())
	var problem string
	switch limits := p.box.Usage().LimitsHit; {
	case answer.isFull:
		problem = fmt.Sprintf("printed more than %d KiB", maxAnswerBytes>>10)
	case wasStopped:
		problem = fmt.Sprintf("did not end within monitor.timeout, %s", p.timeout)
	case code != 0 && len(limits) > 0:
		problem = "reached its sandbox's limit on " + strings.Join(limits, " and ")
	case code != 0:
		problem = fmt.Sprintf("exited with %d", code)
	case !readable:
		problem = fmt.Sprintf(`printed %.200q, and not one object such as {"allow": true}`, answer.kept.String())
	default:
		return decision, nil
	}
	if log.String() != "" {
		problem += ", after this on standard error: " + strings.TrimSpace(log.String())
	}
	return gateway.Decision{}, fmt.Errorf("%w: its program %s", gateway.ErrNoDecision, problem)
}

// answerBuffer keeps a program's answer, and has the program stopped if that is too long.
type answerBuffer struct {
	kept       bytes.Buffer
	isFull     bool
	overflowed func()
}

func (b *answerBuffer) Write(data []byte) (int, error) {
	b.isFull = b.isFull || b.kept.Len()+len(data) > maxAnswerBytes
	if b.isFull {
		b.overflowed()
		return len(data), nil
	}
	return b.kept.Write(data)
}
