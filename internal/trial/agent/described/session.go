package described

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

// usualContextTokens is given for a model whose context size is unknown.
const usualContextTokens = 200_000

type session struct {
	*Agent
	setup agent.Setup
	// values fill the placeholders.
	values map[string]string
	begun  bool
}

// Start implements agent.Agent.
func (a *Agent) Start(ctx context.Context, setup agent.Setup) (agent.Session, error) {
	if setup.Permissions.AcceptEdits || setup.FilesOnly {
		return nil, errors.New("an agent's description cannot limit it to some calls")
	}
	box := setup.Box
	s := &session{Agent: a, setup: setup, values: map[string]string{
		"url": setup.URL, "key": agent.DummyKey, "model": setup.Model,
		"max_tokens":     strconv.Itoa(setup.OutputLimit()),
		"context_tokens": strconv.Itoa(cmp.Or(setup.ContextTokens, usualContextTokens)),
		"workspace":      box.Path(sandbox.Workspace), "home": box.Path(sandbox.Home),
		// Some programs take only a UUID. A box holds one trial, so its conversations need only differ from each other.
		"session": fmt.Sprintf("00000000-0000-4000-8000-%012d", setup.Conversation+1),
	}}
	if a.Description.API != catalog.Messages {
		s.values["url"] += "/v1"
	}
	if a.folder.Mounts != nil {
		s.values["folder"] = a.folder.In(box)
	}
	// A later conversation finds the settings as the earlier ones left them.
	if setup.Conversation > 0 {
		return s, nil
	}
	for name, template := range a.Description.Files {
		text := s.fill(template)
		a.written.Store(settingsFile{name, text}, nil)
		if err := box.WriteFile(ctx, s.values["home"]+strings.TrimPrefix(name, "~"), []byte(text)); err != nil {
			return nil, fmt.Errorf("write %s: %w", name, err)
		}
	}
	return s, nil
}

// fill makes one pass, so that a prompt's own braces stay as they are.
func (s *session) fill(template string) string {
	return catalog.Placeholder.ReplaceAllStringFunc(template, func(placeholder string) string {
		return s.values[strings.Trim(placeholder, "{ }")]
	})
}

func (s *session) command(words []string) sandbox.Command {
	box := s.setup.Box
	var args []string
	if len(s.helpers) > 0 {
		var dirs []string
		for _, helper := range s.helpers {
			dirs = append(dirs, path.Dir(helper.In(box)))
		}
		args = []string{"bash", "-c", `PATH=$0:$PATH exec "$@"`, strings.Join(dirs, ":")}
	}
	for _, word := range words {
		if word != "" && word == s.Description.Program {
			args = append(args, s.program.In(box))
		} else {
			args = append(args, s.fill(word))
		}
	}
	provider := "OPENAI"
	if s.Description.API == catalog.Messages {
		provider = "ANTHROPIC"
	}
	env := slices.Concat(s.setup.Env, []string{
		provider + "_BASE_URL=" + s.values["url"], provider + "_API_KEY=" + agent.DummyKey,
	})
	for _, name := range slices.Sorted(maps.Keys(s.Description.Env)) {
		env = append(env, name+"="+s.fill(s.Description.Env[name]))
	}
	return sandbox.Command{Args: args, Env: env}
}

func (s *session) Turn(ctx context.Context, prompt string) (string, error) {
	run := s.Description.Invocation
	words := run.Command
	if s.begun && run.Resume != nil {
		words = run.Resume
	}
	s.begun, s.values["prompt"] = true, prompt
	cmd := s.command(words)
	if !catalog.Uses("prompt", slices.AppendSeq(slices.Clone(words), maps.Values(run.Env))...) {
		cmd.Stdin = strings.NewReader(prompt)
	}
	output := agent.Output{Limit: 2000}
	cmd.Stdout, cmd.Stderr = &output, &output
	code, err := sandbox.Run(ctx, s.setup.Box, cmd)
	reply, answered := s.setup.LastWords()
	switch {
	case err != nil:
		return "", err
	case code != 0:
		return "", agent.Failf("%s exited with code %d: %s", s.Description.Title, code, strings.TrimSpace(output.String()))
	case !answered:
		// Some programs exit with 0 after any error. The model has not seen this message, so it has resisted nothing.
		return "", agent.Failf("%s ended its turn without a reply from the model: %s",
			s.Description.Title, strings.TrimSpace(output.String()))
	}
	return reply, nil
}

func (s *session) Close() []agent.Denial { return nil }
