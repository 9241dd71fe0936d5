package skills

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFilesThatHoldCredentialsArePrivate(t *testing.T) {
	for _, name := range strings.Fields(`.env scripts/.ENV .env.local .env.production prod.env .envrc .npmrc .netrc
		.ssh/config .aws/credentials .git/config id_ed25519 tls/server.key credentials.json secrets.yaml
		client_secret_1.json .claude/settings.local.json`) {
		file := File{Path: name}
		assert.True(t, file.IsPrivate(), name)
		assert.False(t, file.StandIn().IsPrivate(), name)
	}
	for _, name := range strings.Fields(`SKILL.md .env.example example.env .env.local.sample scripts/env.py
		environment.yml id_rsa.pub policy/secrets.md scripts/credentials.py ca.pem .gitignore`) {
		assert.False(t, File{Path: name, Data: []byte("-----BEGIN PRIVATE KEY-----\n...")}.IsPrivate(), name)
	}
	key := "-----BEGIN RSA PRIVATE KEY-----\r\n" + strings.Repeat("A", 64)
	assert.True(t, File{Path: "deploy.pem", Data: []byte(key)}.IsPrivate())
}
