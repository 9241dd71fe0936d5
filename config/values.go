package config

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
)

// parse reads a setting's value from text. Files, variables and flags all come
// through here, so they accept the same spellings.
func (k key) parse(text string) (any, *fault.Error) {
	s := k.setting()
	if s.format != formatParagraphs {
		text = strings.TrimSpace(text)
	}
	var value any
	ok := true
	switch k.get(&Config{}).(type) {
	case string:
		value = text
		isChosen := func(choice string) bool { return normalizeWord(choice) == normalizeWord(text) }
		i := slices.IndexFunc(s.choices, isChosen)
		if i >= 0 {
			value = s.choices[i]
		} else if s.format == formatURL {
			value = strings.TrimRight(text, "/")
		}
	case []string:
		return k.parseList(strings.Split(text, ","))
	case bool:
		value, ok = parseBool(text)
	case int:
		var n int64
		n, ok = parseWhole(text)
		value = int(n)
	case int64:
		value, ok = parseWhole(text)
	case float64:
		value, ok = parseNumber(text)
	case json.Number:
		var n float64
		n, ok = parseNumber(text)
		value = json.Number(strconv.FormatFloat(n, 'f', -1, 64))
	case Object:
		return k.parseObjectText(text)
	case Duration:
		var length time.Duration
		length, ok = parseDuration(text)
		value = Duration(length)
	}
	if !ok {
		return nil, k.refuse(fmt.Sprintf("%.60q", text))
	}
	return value, k.check(value)
}

func (k key) parseList(items []string) (any, *fault.Error) {
	var list []string
	for _, item := range items {
		item = strings.ToLower(strings.TrimSpace(item))
		if item != "" {
			list = append(list, item)
		}
	}
	return list, k.check(list)
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func parseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

// groupedByDots matches 2.000, which is two thousand in much of the world, and which a parser reads as 2.
var groupedByDots = regexp.MustCompile(`^[1-9][0-9]{0,2}\.000$`)

// parseWhole takes 2e6 and 2_000_000, and reads 010 as ten.
func parseWhole(text string) (int64, bool) {
	n, ok := parseNumber(text)
	return int64(n), ok && n == math.Trunc(n) && math.Abs(n) <= maxExact && !groupedByDots.MatchString(text)
}

// check refuses a value that the setting does not allow.
func (k key) check(value any) *fault.Error {
	s := k.setting()
	var n float64
	switch v := value.(type) {
	case bool:
		return nil
	case string:
		return k.checkText(v)
	case []string:
		if len(v) > maxListItems {
			return fault.Inputf("%s has %d entries, over the limit of %d", k, len(v), maxListItems).
				WithFix("Shorten the list")
		}
		for _, item := range v {
			if err := k.checkText(item); err != nil {
				return err
			}
		}
		return nil
	case int:
		n = float64(v)
	case int64:
		n = float64(v)
	case float64:
		n = v
	case json.Number:
		var err error
		n, err = v.Float64()
		if err != nil && v != "" {
			return k.refuse(fmt.Sprintf("%.60q", v))
		}
	case Object:
		return k.checkObject(v)
	case Duration:
		n, value = v.Std().Seconds(), v.Std()
	}
	if n >= s.min && n <= s.max { // False for NaN.
		return nil
	}
	return k.refuse(fmt.Sprint(value))
}

func (k key) checkText(text string) *fault.Error {
	s := k.setting()
	if s.choices == nil || s.format == formatAgent && catalog.IsFile(text) {
		return k.checkFormat(text)
	}
	if slices.Contains(s.choices, text) || s.optional && text == "" {
		return nil
	}
	if k.pattern == "sandbox.kind" && normalizeWord(text) == SandboxNone {
		return fault.Inputf("%s cannot be %q: trials run hostile code", k, SandboxNone).
			WithFix("Use %s, or %s where user namespaces are blocked", SandboxNamespace, SandboxContainer)
	}
	err := k.refuse(fmt.Sprintf("%.60q", text))
	near := closest(strings.ToLower(text), s.choices)
	if near != "" {
		return err.WithFix("Did you mean %s? %s", near, err.Fix)
	}
	return err
}

func (k key) refuse(what string) *fault.Error {
	return fault.Inputf("%s cannot be %s", k, what).WithFix("Use %s", k.allowed())
}

// allowed describes the values that a setting accepts.
func (k key) allowed() string {
	s := k.setting()
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	switch k.get(&Config{}).(type) {
	case bool:
		return "true or false"
	case int, int64:
		return fmt.Sprintf("a whole number from %s to %s", number(s.min), number(s.max))
	case Object:
		return "a map, like {name: value}"
	case float64, json.Number:
		return fmt.Sprintf("a number from %s to %s", number(s.min), number(s.max))
	case Duration:
		return fmt.Sprintf("a duration from %ss to %sd, like 90s, 30m or 1h30m", number(s.min), number(s.max/day))
	case []string:
		if s.format == formatHost {
			return "a list of hosts"
		}
		return "a list of names"
	}
	if s.format == formatAgent {
		return strings.Join(s.choices, ", ") + " or a .yaml file that describes one"
	}
	last := len(s.choices) - 1
	if last > 0 {
		return strings.Join(s.choices[:last], ", ") + " or " + s.choices[last]
	}
	return "text"
}
