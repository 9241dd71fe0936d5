package endpoint_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/usage"
)

var errOverLimit = errors.New("over the limit")

// limited is an account that refuses requests once a meter has reached its limit.
type limited struct {
	meter usage.Meter
	limit int64
}

func (l *limited) Admit(context.Context, string) error {
	if spent, _ := l.meter.Read(); spent.Total() >= l.limit {
		return errOverLimit
	}
	return nil
}
func (*limited) Sending(context.Context)  {}
func (*limited) Answered(context.Context) {}

func TestEachRetryOfACutStreamMustBeAdmitted(t *testing.T) {
	var stream bytes.Buffer
	reply := anthropictest.Say("never whole")
	reply.Usage = usage.Tokens{Input: 1000}
	require.NoError(t, anthropic.WriteStream(&stream, reply))
	half, _, _ := strings.Cut(stream.String(), "event: message_delta")
	server := anthropictest.NewRaw(
		t,
		func(w http.ResponseWriter, _ anthropictest.Received) { _, _ = io.WriteString(w, half) },
	)

	account := &limited{limit: 1500}
	account.meter.Account = account
	_, err := connect(t, server, endpoint.Options{MaxWait: time.Hour}).Send(usage.With(t.Context(), &account.meter), hello)
	require.ErrorIs(t, err, errOverLimit)
	require.Len(t, server.Requests(), 2)
}
