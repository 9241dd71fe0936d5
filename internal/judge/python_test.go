package judge

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAPlainGraderGoesWithoutInstalledPackages(t *testing.T) {
	for source, plain := range map[string]bool{
		"def grade(t, w): return {'important': 1}":        true,
		"import re, json\n    from pathlib import Path\n": true,
		"import datetime as dt\r\n":                       true,
		"import yaml":                                     false,
		"import re, yaml":                                 false,
		"import requests":                                 false,
		"import re; import yaml":                          false,
		"from json import loads; import yaml":             false,
		"from jsonschema import validate":                 false,
		"import importlib":                                false,
		"__import__('yaml')":                              false,
		"exec(open(w + '/answer.py').read())":             false,
	} {
		assert.Equal(t, plain, slices.Contains(pythonCommand(source), "-S"), source)
	}
}
