package config

import "embed"

const (
	presetMCTS  = "mcts"
	presetFast  = "fast"
	presetPool  = "pool"
	presetSmoke = "smoke"
)

//go:embed presets/*.yaml
var presetFiles embed.FS

// Presets lists the presets' names, the default first.
func Presets() []string { return []string{presetMCTS, presetFast, presetPool, presetSmoke} }

// Preset returns a preset's settings, with no file, environment or flag over them.
func Preset(name string) (Config, error) { return Load(Sources{Preset: name}) }

// IsSmoke reports whether the config asks for a run on a handful of instances.
func (c Config) IsSmoke() bool { return c.Preset == presetSmoke }

// presetLayers returns the defaults and what the named preset changes in them.
func presetLayers(name string) ([]layer, error) {
	var layers []layer
	for _, name := range []string{presetMCTS, name} {
		path := "presets/" + name + ".yaml"
		text, err := presetFiles.ReadFile(path)
		if err != nil {
			return nil, err
		}
		changes, err := parseYAML(path, string(text))
		if err != nil {
			return nil, err
		}
		layers = append(layers, changes)
	}
	return layers, nil
}

// choosePreset takes the preset that is named, or else the one made for the chosen
// strategy or schedule, so that `--strategy pool` brings the pool's own defaults.
func choosePreset(layers []layer) string {
	if name, ok := lastValue(layers, "preset").(string); ok {
		return name
	}
	switch {
	case lastValue(layers, "search.strategy") == StrategyPool:
		return presetPool
	case lastValue(layers, "search.schedule") == ScheduleAdaptive:
		return presetFast
	default:
		return presetMCTS
	}
}
