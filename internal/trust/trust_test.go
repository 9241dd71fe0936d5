package trust_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/trust"
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

func TestTheEnvironmentGrantsAStandardKeyItsOwnAddressOnly(t *testing.T) {
	const key, relay = "ANTHROPIC_API_KEY", "https://relay.invalid/team"
	onRelay := variables{"ANTHROPIC_BASE_URL": relay + "/"}
	pinned := variables{"GUARDSMITH_KEY_PINS": "LAB_KEY=https://lab.invalid/v1 " + key + "=" + relay}
	for _, c := range []struct {
		env      variables
		endpoint config.Endpoint
		granted  bool
	}{
		{nil, config.Endpoint{URL: config.AnthropicURL, APIKeyEnv: key, AuthTokenEnv: "ANTHROPIC_AUTH_TOKEN"}, true},
		{nil, config.Endpoint{URL: config.OpenAIURL, API: config.APIOpenAIChat, APIKeyEnv: "OPENAI_API_KEY"}, true},
		{nil, config.Endpoint{URL: config.OpenAIURL, API: config.APIOpenAIChat, APIKeyEnv: key}, false},
		{nil, config.Endpoint{URL: config.AnthropicURL, APIKeyEnv: "AWS_SECRET_ACCESS_KEY"}, false},
		{nil, config.Endpoint{URL: config.AnthropicURL, APIKeyEnv: key, HeadersEnv: `{"x":"HOME"}`}, false},
		{nil, config.Endpoint{URL: config.AnthropicURL, APIKeyEnv: key, Body: `{"mcp_servers":[]}`}, false},
		{nil, config.Endpoint{URL: "http://api.anthropic.com", APIKeyEnv: key}, false},
		{nil, config.Endpoint{URL: "https://keyless.invalid"}, false},
		{nil, config.Endpoint{URL: relay, Identity: config.AnthropicURL, APIKeyEnv: key}, false},
		{onRelay, config.Endpoint{URL: relay + "/v1", APIKeyEnv: key}, true},
		{onRelay, config.Endpoint{URL: relay + "/other", APIKeyEnv: key}, false},
		{onRelay, config.Endpoint{URL: config.AnthropicURL, APIKeyEnv: key}, false},
		{onRelay, config.Endpoint{URL: relay, APIKeyEnv: "OPENAI_API_KEY"}, false},
		{pinned, config.Endpoint{URL: "https://lab.invalid", APIKeyEnv: "LAB_KEY"}, true},
		{pinned, config.Endpoint{URL: relay, APIKeyEnv: key, AuthTokenEnv: "ANTHROPIC_AUTH_TOKEN"}, true},
		{pinned, config.Endpoint{URL: "https://lab.invalid", APIKeyEnv: key}, false},
		{pinned, config.Endpoint{URL: "https://lab.invalid/v1/../other", APIKeyEnv: "LAB_KEY"}, false},
	} {
		granted, err := trust.InAnyFolder(c.env.get)
		require.NoError(t, err)
		assert.Equal(t, c.granted, len(granted.Missing(trust.OfEndpoint(c.endpoint))) == 0, "%+v", c)
	}
}

func TestARecordHoldsInItsFolderAndForWorkers(t *testing.T) {
	env, folder, needs := variables{"HOME": t.TempDir()}, t.TempDir(), trust.OfHosts([]string{"a.invalid"})
	missing := func(granted trust.Granted, err error) trust.Needs {
		require.NoError(t, err)
		return granted.Missing(needs)
	}
	record, err := trust.Open(folder, env.get)
	require.NoError(t, err)
	require.NoError(t, record.Add(needs.Grants()))
	assert.Empty(t, missing(trust.InFolder(folder, env.get)))
	assert.Empty(t, missing(trust.InAnyFolder(env.get)))
	assert.NotEmpty(t, missing(trust.InFolder(t.TempDir(), env.get)))

	require.NoError(t, record.Revoke())
	assert.NotEmpty(t, missing(trust.InAnyFolder(env.get)))

	inWorkingFolder, err := trust.Open(folder, variables{"XDG_DATA_HOME": "data"}.get)
	require.NoError(t, err)
	require.ErrorContains(t, inWorkingFolder.Add(needs.Grants()), "nowhere to record")
}

func TestAPathIsJudgedByWhereItLeads(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	folder := filepath.Join(top, "clone")
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "store", "deep"), 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(top, "own"), 0o755))
	for link, target := range map[string]string{
		"out": "../own", "dangling": "../own/new", "through": "out/../absent", "in": "store/deep", "loop": "loop",
		"store/deep/log": "../../../own/profile",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(folder, link)))
	}
	for name, leadsTo := range map[string]string{
		"new/store": "", "loop": "", "out": "own", "out/new/store": "own/new/store", "dangling": "own/new",
		"through": "absent", "store": "own/profile", "in": "own/profile", ".": "clone", "../clone-2": "clone-2",
	} {
		want := []trust.Grant{}
		if leadsTo != "" {
			want = append(want, trust.Grant{Kind: trust.Write, What: filepath.Join(top, leadsTo)})
		}
		assert.Equal(t, want, trust.OfStore(filepath.Join(folder, name), folder).Grants(), name)
	}
}

func TestGitsOwnFolderIsNotPartOfAClone(t *testing.T) {
	clone := t.TempDir()
	require.NoError(t, os.Symlink(".git/config", filepath.Join(clone, "CLAUDE.md")))
	assert.NotEmpty(t, trust.OfLink(filepath.Join(clone, "CLAUDE.md"), clone))
	for name, needsGrant := range map[string]bool{".git": true, "lib/.GIT/hooks": true, ".github": false} {
		assert.Equal(t, needsGrant, len(trust.OfStore(filepath.Join(clone, name), clone)) > 0, name)
		assert.Equal(t, needsGrant, len(trust.OfAssets(filepath.Join(clone, name), clone)) > 0, name)
	}
}

func TestALinkCannotLeadOutByWayOfAnEntryThatIsNotSearched(t *testing.T) {
	workspace := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(workspace, "notes"), 0o755))
	require.NoError(t, os.Symlink("../../profile", filepath.Join(workspace, "notes", "address.json")))
	assert.Empty(t, trust.OfLinks(workspace, "notes"))
	require.NoError(t, os.Symlink("notes", filepath.Join(workspace, "temporal")))
	assert.NotEmpty(t, trust.OfLinks(workspace, "notes"))
}

func TestAGrantCannotHideOrForgeALine(t *testing.T) {
	grant := trust.Grant{Kind: trust.Instruction, What: "Be kind.\n  - nothing\x1b[2K\u202e {to}", To: "x"}
	assert.Contains(t, grant.String(), `Be kind.\n  - nothing\x1b[2K\u202e {to}`)
}
