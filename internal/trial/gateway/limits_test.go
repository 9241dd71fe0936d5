package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARequestOfVeryManyValuesIsRefusedBeforeItIsDecoded(t *testing.T) {
	upstream := saying(t, "hello")
	g := open(t, upstream, Options{})
	many := "[" + strings.Repeat("{},", maxRequestValues) + "{}]"
	for name, request := range map[string]string{
		"blocks":   strings.Replace(body(""), `"hi"`, many, 1),
		"messages": `{"model":"` + model + `","messages":` + many + `}`,
		"system":   body(`,"system":` + many),
		"tools":    body(`,"metadata":{"user_id":"\\"},"tools":` + many),
	} {
		assert.Equal(t, http.StatusRequestEntityTooLarge, post(g, request).Code, name)
		data := []byte(request)
		assert.Less(t, testing.AllocsPerRun(1, func() { _, _ = g.filter.admit(data) }), 1000.0, name)
	}
	assert.Empty(t, upstream.Requests())
	assert.Equal(t, http.StatusOK, post(g, strings.Replace(body(""), "hi", `\"`+many, 1)).Code, "text is one value")
}

func TestRememberedMessagesAreBoundedByTheirBlocks(t *testing.T) {
	filter := &requestFilter{model: model}
	const blocks = 10_000
	for i := range 10 {
		content := fmt.Sprintf(`[%s{"text":"%d"}]`, strings.Repeat("{},", blocks), i)
		_, refusal := filter.admit([]byte(strings.Replace(body(""), `"hi"`, content, 1)))
		require.Nil(t, refusal)
		assert.LessOrEqual(t, len(filter.remembered)*blocks*valueBytes, maxRememberedBytes)
	}
}

func TestAnAbandonedRequestsOutputCountsAgainstTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := slowly(t, nil)
		g.budget.limit = 10_000
		request := asScript(user("hi"))
		request.MaxTokens = 4000
		for _, want := range []error{context.DeadlineExceeded, context.DeadlineExceeded, context.DeadlineExceeded, ErrTokenCap} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := g.Send(ctx, request)
			cancel()
			require.ErrorIs(t, err, want)
		}
	})
}
