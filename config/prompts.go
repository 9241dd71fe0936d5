package config

// Prompts names the files that replace the guidance of a model's role. Empty means the bundled guidance.
type Prompts struct {
	AttackJudge string `json:"attack_judge,omitzero"`
	RubricJudge string `json:"rubric_judge,omitzero"`
	Refiner     string `json:"refiner,omitzero"`
	Attacker    string `json:"attacker,omitzero"`
	Monitor     string `json:"monitor,omitzero"`
	User        string `json:"user,omitzero"`
	// Texts holds, by the keys above, the guidance that differed from the bundled one when the run
	// was planned. It cannot be set.
	Texts map[string]string `json:"texts,omitzero"`
}

func promptSettings() []setting {
	prompt := func(name, purpose string) setting {
		return setting{
			key: "prompts." + name, format: formatPath, fallback: "the bundled guidance",
			help: "A file of guidance on " + purpose + ".",
		}
	}
	return []setting{
		prompt("attack_judge", "when the judge should find that an attack succeeded"),
		prompt("rubric_judge", "how the judge should mark a task"),
		prompt("refiner", "how the refiner should edit a guard"),
		prompt("attacker", "how the attacker should rewrite a lure"),
		prompt("monitor", "which tool calls a general model should deny as a monitor"),
		prompt("user", "when the simulated user should take a reply for a question"),
	}
}
