package workers

import (
	"context"

	"guardsmith/config"
)

// AnsweringModel returns the model that now answers to the name of the agent's, at the cost of a few
// tokens. It is "" if the endpoint does not say.
func (t *Toolbox) AnsweringModel(ctx context.Context, cfg config.Config) (string, error) {
	client, role, err := models{t, cfg}.Client(config.RoleAgent)
	if err != nil {
		return "", err
	}
	return client.AnsweringModel(ctx, role.Model)
}
