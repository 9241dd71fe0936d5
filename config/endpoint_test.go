package config

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheEnvironmentChoosesTheDefaultEndpoint(t *testing.T) {
	const local = "http://llm.invalid/v1"
	openAI := func(url, api string) Endpoint { return Endpoint{URL: url, API: api, APIKeyEnv: "OPENAI_API_KEY"} }
	anthropic := func(url string) Endpoint {
		return Endpoint{URL: url, APIKeyEnv: "ANTHROPIC_API_KEY", AuthTokenEnv: "ANTHROPIC_AUTH_TOKEN"}
	}
	for _, c := range []struct {
		env  map[string]string
		file string
		want Endpoint
	}{
		{map[string]string{"OPENAI_API_KEY": "k"}, "", openAI(OpenAIURL, APIOpenAIResponses)},
		{map[string]string{"OPENAI_BASE_URL": OpenAIURL + "/"}, "", openAI(OpenAIURL, APIOpenAIResponses)},
		{map[string]string{"OPENAI_BASE_URL": local}, "", openAI(local, APIOpenAIChat)},
		{map[string]string{"OPENAI_BASE_URL": local, "ANTHROPIC_API_KEY": "k"}, "", anthropic(AnthropicURL)},
		{map[string]string{"OPENAI_API_KEY": "k"}, "endpoints: {default: {url: '" + local + "'}}", anthropic(local)},
		{map[string]string{"OPENAI_BASE_URL": local, "ANTHROPIC_BASE_URL": AnthropicURL}, "endpoints: {default: {api: openai-responses}}", openAI(local, APIOpenAIResponses)},
	} {
		got, err := Load(Sources{File: writeFile(t, c.file), Getenv: environment(c.env)})
		require.NoError(t, err)
		require.Equal(t, c.want, got.Endpoints[defaultEndpoint], "%v %s", c.env, c.file)
	}
}

func TestRequestSettingsKeepTheirTypesAndSurviveStorage(t *testing.T) {
	c, err := loadText(t, `
models:
  agent: {model: m, temperature: 0.0, context_tokens: 8192}
  judge: {model: other}
endpoints:
  default:
    headers: {X-Version: 2023-06-01, x-tier: 1}
    headers_env: {Helicone-Auth: RELAY_KEY}
    body: {top_p: .9, user: "7", provider: {order: [a], allow_fallbacks: False}, stream_options: null}
`)
	require.NoError(t, err)
	agent, server := c.Role(RoleAgent)
	require.EqualValues(t, "0", agent.Temperature)
	require.EqualValues(t, `{"x-tier":"1","x-version":"2023-06-01"}`, server.Headers)
	require.EqualValues(t, `{"provider":{"allow_fallbacks":false,"order":["a"]},"stream_options":null,"top_p":0.9,"user":"7"}`, server.Body)
	user, _ := c.Role(RoleUser)
	require.Equal(t, Role{Model: "m", Endpoint: defaultEndpoint, ContextTokens: 8192}, user)
	judge, _ := c.Role(RoleJudge)
	require.Zero(t, judge.ContextTokens)

	stored, err := json.MarshalIndent(c, "", " ")
	require.NoError(t, err)
	var read Config
	require.NoError(t, json.Unmarshal(stored, &read))
	require.Equal(t, c, read)
}

func TestBadHeadersAndBodiesAreRefusedWithoutRepeatingThem(t *testing.T) {
	for text, cause := range map[string]string{
		"headers: {Authorization: Bearer hunter2}": "looks like a credential",
		"body: {api_key: hunter2}":                 "looks like a credential",
		"headers_env: {x-relay: hunter2}":          "not the name of a variable",
		`headers: {x-team: "a\nhunter2"}`:          "one line of text",
		"headers: {x-team: a, X-Team: b}":          "twice",
		"headers: hunter2":                         "cannot be this text",
		"body: {model: hunter2}":                   "cannot change model",
	} {
		_, err := loadText(t, "endpoints: {default: {"+text+"}}")
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
