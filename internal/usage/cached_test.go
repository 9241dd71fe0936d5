package usage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/usage"
)

func TestTheCachedShareIsOfEveryRolesInput(t *testing.T) {
	spend := usage.Spend{Agent: usage.Tokens{CacheRead: 75, CacheWrite: 5, Output: 900}, Judge: usage.Tokens{Input: 20}}
	assert.Equal(t, new(0.75), spend.CachedShare())
	spend.Estimated = true
	assert.Nil(t, spend.CachedShare())
	assert.Nil(t, usage.Spend{}.CachedShare())
}
