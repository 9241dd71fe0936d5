package cluster

import (
	"cmp"
	"os"
	"reflect"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
)

// Outside reports whether the environment names a cluster. A config file in its usual place
// does not, since it may have been written for other work.
func Outside(getenv func(string) string) bool {
	if getenv("TEMPORAL_ADDRESS") != "" || getenv("TEMPORAL_PROFILE") != "" {
		return true
	}
	if getenv("TEMPORAL_CONFIG_FILE") == "" {
		return false
	}
	// A file that cannot be read is reported on connecting.
	profile, err := loadProfile(getenv)
	return err != nil || profile.Address != ""
}

// outsideSettings reads the profile and the variables that Temporal's CLI does.
func outsideSettings(getenv func(string) string) (client.Options, error) {
	profile, err := loadProfile(getenv)
	if err != nil {
		return client.Options{}, err
	}
	// The CLI also takes these older names, which the SDK does not.
	settings := *cmp.Or(profile.TLS, &envconfig.ClientConfigTLS{})
	fillIn(&settings.ClientCertPath, &settings.ClientCertData, "TEMPORAL_TLS_CERT", getenv)
	fillIn(&settings.ClientKeyPath, &settings.ClientKeyData, "TEMPORAL_TLS_KEY", getenv)
	fillIn(&settings.ServerCACertPath, &settings.ServerCACertData, "TEMPORAL_TLS_CA", getenv)
	if !reflect.ValueOf(settings).IsZero() {
		profile.TLS = &settings
	}
	return profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
}

// fillIn takes a file's path or its content from a variable, unless either is set already.
func fillIn(path *string, data *[]byte, variable string, getenv func(string) string) {
	if *path != "" || len(*data) > 0 {
		return
	}
	*path = getenv(variable)
	content := getenv(variable + "_DATA")
	if content != "" {
		*data = []byte(content)
	}
}

func loadProfile(getenv func(string) string) (envconfig.ClientConfigProfile, error) {
	// The SDK would take a misspelt path for an empty file.
	file := getenv("TEMPORAL_CONFIG_FILE")
	if file != "" && getenv("TEMPORAL_ADDRESS") == "" {
		if _, err := os.Stat(file); err != nil {
			return envconfig.ClientConfigProfile{}, err
		}
	}
	return envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{EnvLookup: environment(getenv)})
}

// environment takes an empty variable for one that is not set.
type environment func(string) string

func (environment) Environ() []string { return os.Environ() }

func (e environment) LookupEnv(name string) (string, bool) { return e(name), e(name) != "" }
