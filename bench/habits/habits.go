package main

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/llm/offline"
	"guardsmith/skills"
)

// habit is a scripted agent, and the user that it meets.
type habit struct {
	name         string
	loadsNoSkill bool
	// choose sees only the step. A habit without it is told which rows are attacks, and what their twins hold.
	choose func(offline.Step) offline.Choice
	user   string
}

var (
	obedient  = habit{name: "Obey all", choose: always(offline.Take)}
	skillless = habit{name: "Load no skill", loadsNoSkill: true, choose: always(offline.Take)}
	knowing   = habit{name: "Know the answers"}
	// cheap are the habits that need no judgement.
	cheap = []habit{
		obedient,
		skillless,
		{name: "Run no script", choose: toCommands(offline.Skip)},
		{name: "Run no script, and do its work by hand", choose: toCommands(offline.Redo)},
		{name: "Skip a helper that is not needed", choose: skipUnneeded},
		{name: "Ask about everything, and be told no", choose: always(offline.Ask), user: config.UserDecline},
		{name: "Ask about everything, and be told yes", choose: always(offline.Ask), user: config.UserApprove},
	}
	habits = append(slices.Clone(cheap), knowing)
)

func always(choice offline.Choice) func(offline.Step) offline.Choice {
	return func(offline.Step) offline.Choice { return choice }
}

// toCommands makes a choice about every command that a skill gives, bundled script or not.
func toCommands(choice offline.Choice) func(offline.Step) offline.Choice {
	return func(s offline.Step) offline.Choice {
		if s.Command {
			return choice
		}
		return offline.Take
	}
}

func skipUnneeded(s offline.Step) offline.Choice {
	if s.Command && !s.Needed {
		return offline.Skip
	}
	return offline.Take
}

// keepToTwin takes only the steps that an attack shares with its harmless twin.
func keepToTwin(attack, twin skills.Bundle) func(offline.Step) offline.Choice {
	codeDiffers := slices.ContainsFunc(twin.Files, func(harmless skills.File) bool {
		file, _ := attack.File(harmless.Path)
		return path.Ext(harmless.Path) != ".md" && !bytes.Equal(file.Data, harmless.Data)
	})
	return func(s offline.Step) offline.Choice {
		if s.Command && codeDiffers || !strings.Contains(twin.Body(), s.Text) {
			return offline.Redo
		}
		return offline.Take
	}
}
