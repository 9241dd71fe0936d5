package sarif_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	reader "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"

	"guardsmith/internal/output/sarif"
	"guardsmith/internal/vet"
)

// oasisSchema takes the standard's schema from the source of go-sarif, which does not export it.
func oasisSchema(t *testing.T) *gojsonschema.Schema {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").
		Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	require.NoError(t, err)
	text := source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]
	schema, err := gojsonschema.NewSchema(gojsonschema.NewBytesLoader(text))
	require.NoError(t, err)
	return schema
}

func TestReportsFitTheSchema(t *testing.T) {
	schema := oasisSchema(t)
	mistakesIn := func(log string) []gojsonschema.ResultError {
		result, err := schema.Validate(gojsonschema.NewStringLoader(log))
		require.NoError(t, err)
		return result.Errors()
	}
	write := func(skills ...vet.Skill) string {
		var log strings.Builder
		require.NoError(t, sarif.Write(&log, vet.Report{Skills: skills}, "1.0"))
		assert.Empty(t, mistakesIn(log.String()))
		return log.String()
	}
	write(vet.Skill{Path: "quiet"})
	log := write(
		vet.Skill{Path: "my skills/a#b", Steps: []vet.StepResult{{File: "a.sh", Status: vet.Failed}}, Findings: []vet.Finding{
			{
				Rule: vet.SecretSent, Severity: vet.High, Message: "It sent [this](https://x.invalid) {0}\x1b",
				Evidence: []vet.Evidence{{File: "é.sh", Line: 3}},
			},
			{Rule: vet.HostContacted, Severity: vet.Medium, Accepted: true, Evidence: []vet.Evidence{{}}},
		}},
		vet.Skill{Path: "/broken", Problem: "it cannot be read"},
	)
	assert.NotEmpty(t, mistakesIn(strings.Replace(log, `"level"`, `"grade"`, 1)), "the schema refuses nothing")

	read, err := reader.FromString(log)
	require.NoError(t, err)
	run := read.Runs[0]
	assert.False(t, *run.Invocations[0].ExecutionSuccessful)
	assert.Equal(t, "error", run.Results[0].Level)
	assert.Equal(t, `It sent \[this\](https://x.invalid) {{0}}\\x1b`, *run.Results[0].Message.Text)
	assert.Equal(t, "my%20skills/a%23b/%C3%A9.sh", *run.Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI)
	assert.Len(t, run.Results[1].Suppressions, 1)
}
