package config

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheEnvironmentChoosesTheDefaultEndpoint(t *testing.T) {
	const local = "http://llm.invalid/v1"
	const azure = "https://llm.invalid/openai/responses?api-version=2025-04-01-preview"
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
		{map[string]string{"OPENAI_BASE_URL": azure}, "", openAI(azure, APIOpenAIResponses)},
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
	require.EqualValues(
		t,
		`{"provider":{"allow_fallbacks":false,"order":["a"]},"stream_options":null,"top_p":0.9,"user":"7"}`,
		server.Body,
	)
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
		"headers: {Authorization: Bearer hunter2}":           "looks like a credential",
		"body: {api_key: hunter2}":                           "looks like a credential",
		"headers_env: {x-relay: hunter2}":                    "not the name of a variable",
		`headers: {x-team: "a\nhunter2"}`:                    "one line of text",
		"headers: {x-team: a, X-Team: b}":                    "twice",
		"url: 'https://a.invalid?api-version=1&key=hunter2'": "other than api-version",
		"url: 'https://a.invalid?key=hunter2&api-version=1'": "other than api-version",
		"headers: hunter2":                                   "cannot be this text",
		"body: {model: hunter2}":                             "cannot change model",
	} {
		_, err := loadText(t, "endpoints: {default: {"+text+"}}")
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAPriceForOneTokenIsRefusedButAStoredOneStillOpens(t *testing.T) {
	for _, prices := range []string{"input: 0.000003, output: 0.000015", "input: 3, output: 6e-4", "input: 3, output: 15, cache_read: 3e-7"} {
		_, err := loadText(t, "prices: {m: {"+prices+"}}")
		require.ErrorContains(t, err, "price of one token", prices)
	}
	c, err := loadText(t, "prices: {cheap: {input: 0.005, output: 0.01}, free: {input: 0, output: 0}}")
	require.NoError(t, err)
	_, err = c.Apply(Override{Key: "prices.cheap.input", Value: "0.000001"})
	require.ErrorContains(t, err, "price of one token")

	c.Prices["stored"] = Price{Input: 3e-6, Output: 15e-6}
	_, err = c.Apply(Override{Key: "jobs", Value: "2"})
	require.NoError(t, err)
}
