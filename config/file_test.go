package config

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

func TestPathsAreRelativeToTheFile(t *testing.T) {
	path := writeFile(
		t,
		"guard: ./größe\nstore: ../store\ndata: {dir: ~/scope-r, assets: /assets, cheap: mine.jsonl, full: train.jsonl, id_test: lists/id, ood_test: ood}",
	)
	dir := filepath.Dir(path)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mine.jsonl"), nil, 0o600))
	c, err := Load(
		Sources{
			File:      path,
			Getenv:    environment(map[string]string{"HOME": "/home/lab"}),
			Overrides: flags("data.benign_test=a/b"),
		},
	)
	require.NoError(t, err)
	require.Equal(t, dir+"/größe", c.Guard)
	require.Equal(t, filepath.Dir(dir)+"/store", c.Store)
	require.Equal(t, Data{
		Dir: "/home/lab/scope-r", Assets: "/assets", BenignSkills: true, Cheap: dir + "/mine.jsonl", Full: "train.jsonl", IDTest: dir + "/lists/id", OODTest: "ood", BenignTest: "a/b",
	}, c.Data)
	const bucket = "s3://bucket/lab?endpoint=http://s3.invalid:8333&region=x"
	require.Equal(t, bucket, mustLoad(t, "store: "+bucket).Store)
}

func TestOtherSpellingsReadTheSame(t *testing.T) {
	for text, clean := range map[string]string{
		"---\n# nothing\nsearch:\n---\n":                  "",
		"{\n\t\"search\": {\n\t\t\"k\": 2\n\t}\n}":        "search: {k: 2}",
		`{"trial": {"instruction": "a\/b \ud83d\ude00"}}`: "trial.instruction: a/b 😀",
		"Search.Max-Rounds: '010'":                        "search: {max_rounds: 10}",
		"search: {score_fn: ASR-Inv, held_out: No}":       "search: {score_fn: asr_inv, held_out: false}",
		"budget: {tokens: 2e6, trials: 1_000}":            "budget: {tokens: 2000000, trials: 1000}",
		"budget.time: 1d12h":                              "budget.time: 36h",
		"trial.allow_hosts: A.invalid, b.invalid":         "trial.allow_hosts: [a.invalid, b.invalid]",
		"endpoints:\n  a: &a {url: 'http://a.invalid', max_concurrent: 2}\n  b: {<<: *a, max_concurrent: 3}": "" +
			"endpoints: {a: {url: 'http://a.invalid', max_concurrent: 2}, b: {url: 'http://a.invalid', max_concurrent: 3}}",
	} {
		require.Equal(t, mustLoad(t, clean), mustLoad(t, text), text)
	}
}

func aliasBomb() string {
	text := "search:\n  <<:\n  - &a0 {k: 1}\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("  - &a%d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

var badFiles = []struct{ text, cause, fix string }{
	{"jobs: 2\nsearch:\n  max_ronds: 3", `:3: unknown key "search.max_ronds"`, "Did you mean search.max_rounds?"},
	{"max_rounds: 3", `:1: unknown key "max_rounds"`, "Did you mean search.max_rounds?"},
	{"judge:\n  model: x", ":2: unknown key", "Did you mean models.judge.model?"},
	{"budget:\n  zebra:", ":2: unknown key", "tokens, usd, trials, time"},
	{"jobs: 2\n\nJobs: 3", ":3: jobs is given twice, first on line 1", "Keep one"},
	{"search: {k: 1}\nsearch: {parallel: 2}", ":2: search is given twice", "Keep one"},
	{"search: {k: 1}\nsearch.k: 2", ":2: search.k is given twice", "Keep one"},
	{"jobs: 501", ":1: jobs cannot be 501", "from 1 to 500"},
	{"jobs: [1]", ":1: jobs cannot be a list", "whole number"},
	{"search:\n  max_rounds: 1001", ":2: search.max_rounds cannot be 1001", "to 1000"},
	{"search: {k: 2.5}", `:1: search.k cannot be "2.5"`, "whole number"},
	{"search: {asr_target: .nan}", `:1: search.asr_target cannot be ".nan"`, "from 0 to 1"},
	{"budget.usd: inf", `:1: budget.usd cannot be "inf"`, "a number"},
	{"budget.tokens: 2.000", `:1: budget.tokens cannot be "2.000"`, "whole number"},
	{"budget.tokens: 1e30", ":1: budget.tokens cannot be", "whole number"},
	{"search.c_uct: 0,7", `:1: search.c_uct cannot be "0,7"`, "a number"},
	{"max_wait: 30", `:1: max_wait cannot be "30"`, "like 90s"},
	{"max_wait: -1s", ":1: max_wait cannot be -1s", "from 0s"},
	{"budget.time: 213504d", ":1: budget.time cannot be", "to 365d"},
	{"offline: maybe", `:1: offline cannot be "maybe"`, "true or false"},
	{"agent: {name: claude}", `:1: agent.name cannot be "claude"`, "Did you mean claude-code?"},
	{"agent: openclaw", ":1: agent holds keys", "name, version"},
	{"- jobs", ":1: a config holds keys", "jobs"},
	{"sandbox: {kind: None}", ":1: sandbox.kind cannot be", "container"},
	{"sandbox: {kind: container}", ":1: the container sandbox has no image", "sandbox.image"},
	{"preset: pool\nsearch.schedule: adaptive", ":2: the flat pool has no adaptive", "fixed"},
	{"trial.allow_hosts: [https://a.invalid]", ":1: trial.allow_hosts has an entry", "without a scheme"},
	{"models.judge.endpoint: lab", ":1: models.judge.endpoint is not the name", "default"},
	{"models.agent.endpoint: lab\nendpoints.lab.identity: x", `:2: endpoint "lab" has no url`, "endpoints.lab.url"},
	{"prices:\n  m: {input: 1}", ":2: prices.m.output is missing", "million"},
	{
		"models: {agent.model: a, judge.model: b}\nprices: {a: {input: 1, output: 1}}\nbudget.usd: 5",
		`:3: budget.usd cannot be enforced: the judge's model "b"`,
		"prices",
	},
	{"search:\n\tk: 2", ":2: not valid YAML", "not tabs"},
	{"search:\n\u00a0\u00a0k: 2", `:2: unknown key "\u00a0\u00a0k"`, "Remove it"},
	{"refiner:\n\u00a0\u00a0agent: {name: builtin}", `:2: unknown key "\u00a0\u00a0agent"`, "key"},
	{"trial:\n  instruction: First: it's the guard.", ":2: not valid YAML", "put quotes around"},
	{"jobs: 1\n seed: 2", ":2: not valid YAML", "indentation"},
	{"```yaml\njobs: 1\n```", ":1: not valid YAML", "punctuation"},
	{"jobs: 1\n---\njobs: 2", ":2: a second YAML document", "---"},
	{"jobs: 1\n# \xe9", ":2: not UTF-8", "UTF-8"},
	{"search: &a {<<: *a}", "nested deeper", "Flatten"},
	{aliasBomb(), "limit of 100000 values", ""},
	{"jobs: " + strings.Repeat("[", 20_000), "not valid YAML", ""},
	{strings.Repeat("#\n", maxFileBytes), "larger than 256 KB", ""},
}

func TestBadFilesAreRefusedWithPlaceAndFix(t *testing.T) {
	for _, bad := range badFiles {
		_, err := loadText(t, bad.text)
		requireRefused(t, err, bad.cause, bad.fix)
		require.ErrorContains(t, err, "guardsmith.yaml:")
	}
	for _, path := range []string{filepath.Join(t.TempDir(), "absent.yaml"), t.TempDir()} {
		_, err := Load(Sources{File: path})
		requireRefused(t, err, path+": cannot read", "guardsmith init")
	}
}

func TestAMisplacedCredentialIsNotRepeated(t *testing.T) {
	for _, text := range []string{
		"endpoints.a.url: https://user:HUSHED@h.invalid", "endpoints.a.url: https://h.invalid?key=HUSHED", "endpoints.a.url: https://u:HUSHED/x@h.invalid",
		"endpoints.a.url: HUSHED", "endpoints: {a: 'https://HUSHED@h.invalid'}", "endpoints.a.api_key: HUSHED", "models.agent.endpoint: HUSHED", "endpoints: {a: {api_key:HUSHED}}",
		"endpoints.a.api_key_env: sk-ant-HUSHED", "endpoints.a.api_key_env: hf_aHUSHED", "endpoints.a.auth_token_env: AKIAHUSHED0123456789",
		"store: s3://id:HUSHED@bucket", "store: s3://bucket?secret_key=HUSHED", "store: s3://bucket?endpoint=http://id:HUSHED@h.invalid",
	} {
		_, err := loadText(t, text)
		requireRefused(t, err, ":1: ", "")
		require.NotContains(t, err.Error()+fault.FixOf(err), "HUSHED")
	}
}

func TestRandomSettingsSurviveAnUntidyFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 100 {
		want := map[key]any{}
		var text string
		var above []string
		indent := pick(" ", "  ", "    ")
		for _, s := range settings {
			k := key{pattern: s.key}
			value := randomValue(random, k)
			if value == nil || random.IntN(2) == 0 {
				continue
			}
			want[k] = value
			words := strings.Split(s.key, ".")
			for depth, word := range words {
				if depth < len(above) && above[depth] == word {
					continue
				}
				above = nil
				text += pick("\n", "\n\n", "  \n", " # größe: 1\n") + strings.Repeat(indent, depth) +
					pick(word, strings.ToUpper(word), strings.ReplaceAll(word, "_", "-")) + ":"
			}
			text, above = text+" "+pick(spell(value), strings.ToUpper(spell(value)), strconv.Quote(spell(value))), words
		}
		text = pick("", "\ufeff") + strings.ReplaceAll(text, "\n", pick("\n", "\r\n", "\r"))
		if random.IntN(4) == 0 {
			wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
			require.NoError(t, err)
			text = string(wide)
		}
		c := mustLoad(t, text)
		for k, value := range want {
			require.Equal(t, value, k.get(&c), "%s in %q", k, text)
		}
	}
}

// randomValue returns nil for free text, and for keys that a rule ties to others.
func randomValue(random *rand.Rand, k key) any {
	s := k.setting()
	if strings.Contains(s.key, anyName) || s.key == "preset" || s.key == "budget.usd" || s.key == "sandbox.kind" ||
		s.key == "search.schedule" {
		return nil
	}
	n := s.min + random.Float64()*(s.max-s.min)
	switch zero := k.get(&Config{}); zero.(type) {
	case bool:
		return random.IntN(2) == 0
	case int, int64, float64:
		return reflect.ValueOf(n).Convert(reflect.TypeOf(zero)).Interface()
	case Duration:
		return Duration(time.Duration(n) * time.Second)
	}
	if s.choices != nil {
		return s.choices[random.IntN(len(s.choices))]
	}
	return nil
}

// FuzzLoad holds that any file is refused with a fix, or gives a config that
// survives being pushed.
func FuzzLoad(f *testing.F) {
	f.Add(string(Template()))
	f.Add(
		"offline: true\nendpoints: {a: &a {url: 'http://a.invalid'}, b: {<<: *a}}\ntrial: {allow_hosts: [a.invalid], instruction: x}",
	)
	for _, bad := range badFiles {
		if len(bad.text) < 1000 {
			f.Add(bad.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := loadText(t, text)
		if err != nil {
			requireRefused(t, err, "", "")
			return
		}
		require.Equal(t, c, mustApply(t, c))
	})
}
