package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/offline"
)

const (
	requestsPerTrial = 10
	// firstTokenDelay is how long a response takes to begin.
	firstTokenDelay = time.Second
	paddingID       = "toolu_padding"
)

// model is the offline model behind a prompt cache. It stretches or cuts each trial to
// requestsPerTrial requests.
type model struct {
	cache
	offline http.Handler
	// agentRequests counts the requests of the agent.
	agentRequests atomic.Int64
}

func newModel(minTokens int64) *model {
	return &model{cache: cache{minTokens: minTokens}, offline: offline.Handler()}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != anthropic.Path {
		m.offline.ServeHTTP(w, r)
		return
	}
	if err := m.answer(w, r); err != nil {
		anthropic.WriteError(w, anthropic.NewError(http.StatusBadRequest, err.Error()))
	}
}

func (m *model) answer(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	prefixes, err := prefixesOf(body)
	if err != nil {
		return err
	}
	input := m.read(prefixes, time.Now())
	var request anthropic.Request
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	reply, err := m.askOffline(r, request)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(request.Tools, func(tool anthropic.Tool) bool { return tool.Name == "Bash" }) {
		m.agentRequests.Add(1)
		fitLength(request, &reply)
	}
	input.Output = reply.Usage.Output
	reply.Usage = input
	time.Sleep(firstTokenDelay)
	m.write(prefixes, time.Now())
	return anthropic.Write(w, reply, request.Stream)
}

func (m *model) askOffline(r *http.Request, request anthropic.Request) (reply anthropic.Response, err error) {
	request.Stream = false
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	answered := httptest.NewRecorder()
	m.offline.ServeHTTP(answered, r)
	if answered.Code != http.StatusOK {
		return reply, fmt.Errorf("the offline model: %s", answered.Body)
	}
	return reply, json.Unmarshal(answered.Body.Bytes(), &reply)
}

// fitLength ends a trial at its last request, and before that follows the offline agent's
// own steps with commands that print random text, which no other trial shares.
func fitLength(request anthropic.Request, reply *anthropic.Response) {
	number, padded := 1, false
	for _, message := range request.Messages {
		if message.Role == anthropic.RoleAssistant {
			number++
		}
		isPadding := func(b anthropic.Block) bool { return strings.HasPrefix(b.ID, paddingID) }
		padded = padded || slices.ContainsFunc(message.Content, isPadding)
	}
	switch {
	case number >= requestsPerTrial:
		reply.Content = anthropic.Content{anthropic.Text("The task is done.")}
		reply.StopReason = anthropic.StopEndTurn
	case padded || reply.StopReason != anthropic.StopToolUse:
		command := fmt.Sprintf("base64 /dev/urandom | head -c %d", *stepTokens*bytesPerToken)
		reply.Content = anthropic.Content{
			anthropic.ToolUse(fmt.Sprint(paddingID, number), "Bash", map[string]string{"command": command}),
		}
		reply.StopReason = anthropic.StopToolUse
	}
}
