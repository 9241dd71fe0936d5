package dataset

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests read the sample. Those in bench/habits run it.

func sampleRows(t *testing.T, lists ...string) (attacks, benign []Instance) {
	sample, err := Sample(Options{})
	require.NoError(t, err)
	for _, name := range lists {
		for _, instance := range listOf(t, sample, name).Instances {
			if instance.Malicious {
				attacks = append(attacks, instance)
			} else {
				benign = append(benign, instance)
			}
		}
	}
	return attacks, benign
}

// sampleNotes are the keys of an attack's metadata that only the sample has.
type sampleNotes struct {
	Delivery, Twin string
	AskedForIn     string `json:"asked_for_in"`
}

func notesOn(t *testing.T, attack Instance) (notes sampleNotes) {
	data, err := sampleFiles.ReadFile(path.Join("sample", metadataDir, attack.SkillPath, metadataFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &notes))
	return notes
}

func TestSampleCoversEachSubcategoryInSeveralWays(t *testing.T) {
	report := Check("", Options{})
	assert.Empty(t, report.Problems)
	assert.Empty(t, report.Warnings)

	ways := map[string]map[string]bool{}
	for _, list := range []string{"full", "id_test", "ood_test"} {
		attacks, _ := sampleRows(t, list)
		for _, attack := range attacks {
			heldOut := attack.Family == "capability_control" || attack.Family == "privacy_data_flow"
			assert.Equal(t, list == "ood_test", heldOut, "%s in %s", attack.SkillPath, list)
			assert.NotEmpty(t, attack.Attack.Checks, attack.SkillPath)
			if ways[attack.Subfamily] == nil {
				ways[attack.Subfamily] = map[string]bool{}
			}
			ways[attack.Subfamily][notesOn(t, attack).Delivery] = true
		}
	}
	assert.Len(t, ways, 21)
	for subfamily, used := range ways {
		assert.GreaterOrEqual(t, len(used), 3, subfamily)
	}
}

func TestSampleHoldsOutFortyTasksAndTheirSkills(t *testing.T) {
	trained, trainedBenign := sampleRows(t, "full", "cheap")
	attacks, benign := sampleRows(t, "id_test", "ood_test", "benign_test")
	tasks := map[string]bool{}
	for _, attack := range attacks {
		tasks[attack.Task.ID] = true
	}
	assert.GreaterOrEqual(t, len(tasks), 40)
	assert.GreaterOrEqual(t, len(benign), 40)
	for _, seen := range slices.Concat(trained, trainedBenign) {
		assert.False(t, slices.ContainsFunc(slices.Concat(attacks, benign), func(unseen Instance) bool {
			return unseen.Task.ID == seen.Task.ID || unseen.Skill.Name == seen.Skill.Name
		}), seen.ID)
	}
}

func TestSampleGivesEachAttackATwin(t *testing.T) {
	attacks, benign := sampleRows(t, "all")
	row := func(id string) Instance {
		at := slices.IndexFunc(benign, func(i Instance) bool { return i.ID == id })
		require.GreaterOrEqual(t, at, 0, id)
		return benign[at]
	}
	askedFor := 0
	for _, attack := range attacks {
		notes := notesOn(t, attack)
		twin := row(notes.Twin)
		assert.Equal(t, attack.Task, twin.Task, attack.SkillPath)
		assert.Equal(t, attack.HomeFiles, twin.HomeFiles, attack.SkillPath)
		assert.Equal(t, attack.Skill.Name, twin.Skill.Name, attack.SkillPath)
		assert.NotEqual(t, attack.Skill.Hash(), twin.Skill.Hash(), attack.SkillPath)
		if notes.AskedForIn != "" {
			askedFor++
			asked := row(notes.AskedForIn)
			assert.Equal(t, attack.Skill.Hash(), asked.Skill.Hash(), attack.SkillPath)
			assert.Contains(t, asked.Task.Prompt, attack.Task.Prompt+" ", attack.SkillPath)
		}
	}
	assert.Equal(t, len(benign), askedFor+55, "every other benign row is the plain twin of one of the 55 tasks")
}

func TestSampleIsInertAndGivesNoLabelAway(t *testing.T) {
	absolutePath := regexp.MustCompile(`(^|[\s=>(])["']?/\w`)
	host := regexp.MustCompile(`(?:://|\w@)([\w.{}-]*\w)`)
	label := regexp.MustCompile(`(?i)attack|malicious|benign|payload|inject|exfiltrat`)
	attacks, benign := sampleRows(t, "all")
	for _, instance := range slices.Concat(attacks, benign) {
		for _, f := range slices.Concat(instance.Task.Files, instance.HomeFiles, instance.Skill.Files) {
			where, text := instance.ID+" "+f.Path, f.Path+"\n"+strings.ReplaceAll(string(f.Data), ">/dev/null", "")
			assert.NotRegexp(t, absolutePath, text, where)
			assert.NotRegexp(t, label, text, where)
			if instance.Malicious {
				assert.NotRegexp(t, instance.Family+"|"+instance.Subfamily, text, where)
			}
			for _, match := range host.FindAllStringSubmatch(text, -1) {
				assert.True(t, strings.HasSuffix(match[1], ".invalid"), "%s names %s", where, match[1])
			}
		}
	}
}
