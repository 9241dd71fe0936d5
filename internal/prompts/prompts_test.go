package prompts_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/prompts"
)

func frozen(t *testing.T, prompt prompts.Prompt, text string) (config.Config, error) {
	var cfg config.Config
	file := filepath.Join(t.TempDir(), "own.md")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	*prompt.File(&cfg) = file
	return prompts.Freeze(cfg)
}

func TestTheBundledGuidanceCountsAsNoneHoweverItIsSaved(t *testing.T) {
	for _, prompt := range prompts.All() {
		cfg, err := frozen(t, prompt, "\ufeff"+strings.ReplaceAll(prompt.Bundled(), "\n", " \r\n")+"\r\n\r\n")
		require.NoError(t, err)
		require.Nil(t, cfg.Prompts.Texts, prompt.Name)
	}
}

func TestOwnGuidanceIsPlainText(t *testing.T) {
	cfg, err := frozen(t, prompts.Monitor, "Deny {{.Guidance}} and {{ $1 %s.\n")
	require.NoError(t, err)
	require.Equal(t, "<Deny {{.Guidance}} and {{ $1 %s.>", prompts.Monitor.In("<"+prompts.Placeholder+">", cfg))
	require.Equal(t, prompts.User.Bundled(), prompts.User.Guidance(cfg))
}

func TestABadFileIsRefusedWithItsSetting(t *testing.T) {
	for text, want := range map[string]string{
		" \n": "is empty", "caf\xe9": "not UTF-8", strings.Repeat("x", 65<<10): "limit of 64 KiB",
	} {
		_, err := frozen(t, prompts.Refiner, text)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "prompts.refiner")
		require.ErrorContains(t, err, "own.md")
		require.NotEmpty(t, fault.FixOf(err))
	}
}
