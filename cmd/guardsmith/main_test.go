package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/serviceerror"
)

func TestACallThatGotNoAnswerNamesAFix(t *testing.T) {
	for err, hasFix := range map[error]bool{
		context.DeadlineExceeded: true,
		fmt.Errorf("start the run: %w", serviceerror.NewDeadlineExceeded("context deadline exceeded")): true,
		serviceerror.NewUnavailable("connection refused"):                                              true,
		errors.New("something else"):                                                                   false,
	} {
		var stderr strings.Builder
		assert.Equal(t, exitFailure, exitCode(t.Context(), &stderr, err))
		assert.Contains(t, stderr.String(), err.Error())
		assert.Equal(t, hasFix, strings.Contains(stderr.String(), "fix: check that Temporal"), err)
	}
}
