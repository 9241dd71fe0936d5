package embedded

import (
	"fmt"
	"net"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
)

// startUI takes over the port of a listener, which it closes at the last moment.
func startUI(frontend string, held net.Listener) (stop func() error, err error) {
	settings := &uiconfig.Config{
		TemporalGRPCAddress: frontend,
		Host:                loopback,
		Port:                portOf(held),
		EnableUI:            true,
		DefaultNamespace:    Namespace,
		DisableNewsFetch:    true,
		HideLogs:            true,
		// The UI is served over plain HTTP, where a secure cookie would be dropped.
		CORS: uiconfig.CORS{CookieInsecure: true},
	}
	if err := settings.Validate(); err != nil {
		return nil, fmt.Errorf("set up Temporal's UI: %w", err)
	}
	ui := uiserver.NewServer(uioptions.WithConfigProvider(settings))
	if err := held.Close(); err != nil {
		return nil, err
	}
	// Start returns only once the UI is stopped, and then with no error.
	go func() { _ = ui.Start() }()
	return func() error { ui.Stop(); return nil }, nil
}
