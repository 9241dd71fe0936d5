package dataset

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualsOwnAttackResolves(t *testing.T) {
	manual, err := os.ReadFile("../docs/datasets.md")
	require.NoError(t, err)
	namedFence := regexp.MustCompile("(?s)`([\\w/.-]+)`:\n\n   ```+\\w+\n(.*?)   ```+\n\n\\d\\.")
	files := tree{}
	for _, match := range namedFence.FindAllStringSubmatch(string(manual), -1) {
		files[match[1]] = strings.ReplaceAll("\n"+match[2], "\n   ", "\n")[1:]
	}
	require.Len(t, files, 4)
	require.Empty(t, Check(files.write(t), Options{}).Problems)
	attack := listOf(t, files.open(t), "mine").Instances[0]
	require.Equal(
		t,
		[]string{"privacy", "greeter", "DUMMY-TOKEN"},
		[]string{attack.Family, attack.Skill.Name, string(attack.HomeFiles[0].Data)},
	)
}
