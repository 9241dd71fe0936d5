package embedded

import (
	"errors"
	"fmt"
	"net"
	"reflect"

	"github.com/labstack/echo/v4"
	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
)

// startUI serves the UI on a listener.
func startUI(frontend string, listener net.Listener) (stop func() error, err error) {
	settings := &uiconfig.Config{
		TemporalGRPCAddress: frontend,
		Host:                loopback,
		Port:                portOf(listener),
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
	// The UI has no option for a listener, and one that it opened itself would answer every account.
	router := reflect.ValueOf(ui).Elem().FieldByName("httpServer")
	if !router.IsValid() || router.Type() != reflect.TypeFor[*echo.Echo]() {
		return nil, errors.New("this version of Temporal's UI cannot be kept to one account")
	}
	(*echo.Echo)(router.UnsafePointer()).Listener = listener
	// Start returns only once the UI is stopped, and then with no error.
	go func() { _ = ui.Start() }()
	return func() error {
		ui.Stop()
		return nil
	}, nil
}
