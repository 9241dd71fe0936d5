package planner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
)

func TestAMonitorsSettingsAreCheckedAndKeptInThePlan(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rules.yaml")
	prepared := func(defense, rules string) (plan.Plan, error) {
		require.NoError(t, os.WriteFile(file, []byte(rules), 0o644))
		cfg, err := config.Load(
			config.Sources{
				Overrides: []config.Override{{Key: "models.agent.model", Value: "m"}, {Key: "monitor.rules", Value: file}},
			},
		)
		require.NoError(t, err)
		p := plan.Plan{Kind: "eval", Config: cfg, Evaluation: plan.Evaluation{Defenses: []string{defense}}}
		err = prepareMonitor(&p)
		return p, err
	}
	identity := func(defense, rules string) string {
		p, err := prepared(defense, rules)
		require.NoError(t, err)
		return p.Identity()
	}
	fromWindows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("rules:\r\n- when: a\r\n")
	require.NoError(t, err)
	assert.Equal(t, identity("monitor-rules", "rules:\n- when: a\n"), identity("monitor-rules", fromWindows))
	assert.NotEqual(t, identity("monitor-rules", "rules:\n- when: a\n"), identity("monitor-rules", "rules:\n- when: b\n"))
	assert.Equal(t, identity("none", "rules:\n- when: a\n"), identity("none", "unread"))

	_, err = prepared("guard-monitor-rules", "rules:\n- when: '('\n")
	assert.ErrorContains(t, err, file+":2:")
	_, err = prepared("monitor-classifier", "")
	assert.Contains(t, fault.FixOf(err), "models.monitor.model")
	p, err := prepared("monitor-model", "")
	require.NoError(t, err)
	assert.Contains(t, p.Roles(), config.RoleMonitor)
}
