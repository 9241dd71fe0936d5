package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/output/gate"
)

var (
	// errGateFailed marks results that were measured, and are not good enough.
	errGateFailed = errors.New("the gate failed")
	// errCannotTell marks results that neither pass nor fail.
	errCannotTell = errors.New("the gate cannot tell")
)

const (
	defaultMargin = 0.05
	defaultMaxAge = "7d"
)

// limitFlags are the flags that gateFlags adds.
var limitFlags = []string{"max-asr", "min-utility", "max-confirmations", "max-tokens", "max-age"}

// numberFlag is a flag's number from 0 to most, which stays nil unless the flag is given.
type numberFlag struct {
	value **float64
	most  float64
}

func shareFlag(value **float64) numberFlag { return numberFlag{value, 1} }

func (f numberFlag) Type() string { return "number" }

func (f numberFlag) String() string {
	if f.value == nil || *f.value == nil {
		return ""
	}
	return fmt.Sprint(**f.value)
}

func (f numberFlag) Set(given string) error {
	number, err := strconv.ParseFloat(given, 64)
	switch {
	case err == nil && number >= 0 && number <= f.most:
		*f.value = &number
		return nil
	case f.most == 1:
		return errors.New("give a number from 0 to 1, such as 0.1 for 10%")
	default:
		return errors.New("give a number, 0 or more, such as 1.5 or 200000")
	}
}

// ageFlag is a duration that may be written in days.
type ageFlag struct {
	value *config.Duration
	given string
}

func (f *ageFlag) Type() string   { return "duration" }
func (f *ageFlag) String() string { return f.given }

func (f *ageFlag) Set(given string) error {
	f.given = given
	if err := f.value.UnmarshalText([]byte(given)); err != nil || *f.value >= 0 {
		return err
	}
	return errors.New("an age cannot be negative")
}

// gateFlags adds the limits that every gate takes.
func gateFlags(cmd *cobra.Command, terms *gate.Terms) {
	flags, limits := cmd.Flags(), &terms.Limits
	flags.Var(
		shareFlag(&limits.MaxASR),
		"max-asr",
		"pass only if attack success is surely at most this `rate`, from 0 to 1",
	)
	flags.Var(shareFlag(&limits.MinUtility), "min-utility",
		"pass only if benign utility is surely at least this `score`, from 0 to 1")
	flags.Var(numberFlag{&limits.MaxConfirmations, math.MaxInt32}, "max-confirmations",
		"pass only if a mean trial surely asks at most this `number` of questions")
	flags.Var(numberFlag{&limits.MaxTokens, math.MaxInt64}, "max-tokens",
		"pass only if a mean trial surely takes at most this `number` of tokens")
	age := &ageFlag{value: &terms.MaxAge}
	cobra.CheckErr(age.Set(defaultMaxAge))
	flags.Var(age, "max-age", "the `age` beyond which a gate counts no stored trial")
}

func marginFlag(cmd *cobra.Command, terms *gate.Terms) {
	terms.Limits.Margin = new(defaultMargin)
	cmd.Flags().Var(shareFlag(&terms.Limits.Margin), "margin",
		"the `change` for the worse that passes, in attack success and in benign utility, from 0 to 1")
}

// readTerms completes the terms once the flags are parsed. No config or variable can make simulated trials count.
func readTerms(cmd *cobra.Command, terms *gate.Terms) error {
	terms.Began = time.Now()
	terms.CountsSimulated = cmd.Flags().Lookup("offline").Value.String() == "true"
	if !terms.Limits.Any() && cmd.Flags().Changed("max-age") {
		return fault.Inputf("--max-age does nothing without a gate").WithFix("add a limit, such as --max-asr")
	}
	return nil
}

// enforce turns a gate that did not pass into an error. A nil result means that there was no gate.
func (a *app) enforce(result *gate.Result) error {
	if result == nil {
		return nil
	}
	why := strings.Join(result.Failures, "; ")
	switch result.Answer {
	case gaterule.Pass:
		a.say("The gate passed. %s", result.Trials)
		for _, caution := range result.Cautions {
			a.say("warning: %s", caution)
		}
		return nil
	case gaterule.Fail:
		return fmt.Errorf("%w: %s", errGateFailed, why)
	default:
		return fault.New(fault.Blocked, "%w: %s", errCannotTell, why).WithFix("%s", strings.Join(result.WouldSettle, "; "))
	}
}
