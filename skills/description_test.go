package skills

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADescriptionThatYAMLMisreadsIsAnError(t *testing.T) {
	for written, isMisread := range map[string]bool{
		"The #1 check":                      true,
		"Guards. # and more":                true,
		"Guards\n  #security and #privacy":  true,
		"Guards\n  every step #1":           true,
		"!important check":                  true,
		"&c are checked":                    true,
		"1.10":                              true,
		"true":                              true,
		`"Checks C:\new and C:\temp"`:       true,
		`"Safe" #1 check`:                   true,
		"Guards.\nUse when: a tool is used": true,

		"Checks C# and issue#1":         false,
		"'The #1 check'":                false,
		`"The #1 check" # a comment`:    false,
		`"C:\\temp, \"safe\"\nand so"`:  false,
		"Use when: the #1 check fails":  false,
		">\n  The #1 check\n  # of all": false,
		"|-\n  The #1 check":            false,
		"\n  Guards\n\n  every step":    false,
		"Guards.\n# a comment":          false,
		`Checks C:\new, it's "safe"`:    false,
	} {
		for _, after := range []string{"", "license: MIT\n"} {
			text := "---\nname: warden\ndescription: " + written + "\n" + after + "---\nBe careful.\n"
			saved := Bundle{Name: "warden", Files: []File{{Path: MainFile, Data: []byte(text)}}}
			cleaned, err := New(saved.Name, saved.Files)
			require.NoError(t, err, written)
			for _, guard := range []Bundle{saved, cleaned} {
				problems := Check(guard)
				require.Equal(t, isMisread, !Valid(problems), "%s: %v", written, problems)
				if isMisread {
					require.Equal(t, 3, problems[0].Line, written)
				}
			}
		}
	}
}
