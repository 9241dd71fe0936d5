package deploy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/testkit/testenv"
)

// service is the part of Compose's model that the tests look at.
type service struct {
	Image               string
	Build               *struct{ Context string }
	Entrypoint, Command []string
	Environment         map[string]string
	Networks            map[string]any
	NetworkMode         string                                `json:"network_mode"`
	DependsOn           map[string]struct{ Condition string } `json:"depends_on"`
	Healthcheck         struct{ Test []string }
	Ports               []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
	Volumes []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
	ContainerName   string `json:"container_name"`
	Restart, User   string
	StopGracePeriod string `json:"stop_grace_period"`
	MemLimit        string `json:"mem_limit"`
	Privileged      bool
	ReadOnly        bool     `json:"read_only"`
	CapAdd          []string `json:"cap_add"`
	CapDrop         []string `json:"cap_drop"`
	SecurityOpt     []string `json:"security_opt"`
}

// flag returns the value of an argument written as name=value.
func (s service) flag(name string) string {
	for _, arg := range slices.Concat(s.Entrypoint, s.Command) {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
	}
	return ""
}

type project struct {
	Services map[string]service
	Networks map[string]struct{ Internal bool }
}

// workers returns the services by the pool that each serves.
func (p project) workers(t *testing.T) map[string]service {
	workers := map[string]service{}
	for _, s := range p.Services {
		if s.Build != nil {
			pool, _, _ := strings.Cut(s.flag("--pool"), "=")
			workers[pool] = s
		}
	}
	require.NotEmpty(t, workers)
	return workers
}

// compose has Compose itself validate and resolve the file, with only these variables set.
func compose(t *testing.T, env ...string) project {
	t.Helper()
	return composeIn(t, "..", env...)
}

func composeIn(t *testing.T, dir string, env ...string) project {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "docker-compose"), "--project-directory", dir,
		"--env-file", os.DevNull, "--file", "../docker-compose.temporal.yml", "config", "--format", "json")
	var warnings bytes.Buffer
	cmd.Env, cmd.Stderr = append(env, "HOME="+t.TempDir()), &warnings
	output, err := cmd.Output()
	require.NoError(t, err, warnings.String())
	require.Empty(t, warnings.String())
	var p project
	require.NoError(t, json.Unmarshal(output, &p))
	return p
}

func TestNothingIsReachableOffLoopback(t *testing.T) {
	p := compose(t)
	var published []string
	for name, s := range p.Services {
		assert.NotEqual(t, "host", s.NetworkMode, name)
		for _, port := range s.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
			published = append(published, name+":"+strconv.Itoa(port.Target))
		}
	}
	assert.ElementsMatch(t, []string{"temporal:7233", "ui:8080", "store:8333"}, published)
	assert.Equal(t, "127.0.0.1", p.Services["store"].flag("-ip.bind"), "SeaweedFS's other services check no key")
	for network := range p.Services["postgres"].Networks {
		assert.True(t, p.Networks[network].Internal, network)
		for pool, worker := range p.workers(t) {
			assert.NotContains(t, worker.Networks, network, pool)
		}
	}
}

func TestEachServiceWaitsUntilWhatItNeedsIsReady(t *testing.T) {
	p := compose(t)
	for name, s := range p.Services {
		lasting := s.Restart == "unless-stopped"
		assert.Equal(t, lasting, len(s.Healthcheck.Test) > 0, "health check of %s", name)
		for other, dependent := range p.Services {
			if wait, ok := dependent.DependsOn[name]; ok && lasting {
				assert.Equal(t, "service_healthy", wait.Condition, "%s on %s", other, name)
			} else if ok {
				assert.Equal(t, "service_completed_successfully", wait.Condition, "%s on %s", other, name)
			}
		}
	}
	assert.Contains(t, p.Services["temporal"].DependsOn, "schema")
	for pool, worker := range p.workers(t) {
		assert.Contains(t, worker.DependsOn, "namespace", pool)
		assert.Contains(t, worker.DependsOn, "bucket", pool)
	}
}

func TestDataLivesInNamedVolumesAndMountedFilesExist(t *testing.T) {
	var durable []string
	for name, s := range compose(t).Services {
		for _, volume := range s.Volumes {
			if volume.Type == "bind" {
				_, err := os.Stat(volume.Source)
				assert.NoError(t, err, name)
				assert.True(t, volume.ReadOnly, name)
			} else if volume.Source != "" {
				durable = append(durable, name+":"+volume.Target)
			}
		}
		if slices.Equal(s.Entrypoint, []string{"sh"}) {
			assert.FileExists(t, filepath.Join(".", s.Command[0]), name)
		}
	}
	assert.ElementsMatch(t, []string{"postgres:/var/lib/postgresql/data", "store:/data"}, durable)
}

func TestEveryPoolHasAWorkerThatScalesAndDrains(t *testing.T) {
	p := compose(t)
	workers := p.workers(t)
	for _, pool := range []string{activities.PoolControl, activities.PoolTrial, activities.PoolJudge, activities.PoolRefine} {
		require.Contains(t, workers, pool)
		worker := workers[pool]
		assert.Empty(t, worker.ContainerName, pool)
		require.Len(t, worker.Volumes, 1, pool)
		assert.Empty(t, worker.Volumes[0].Source, "replicas of %s must not share a workspace", pool)
		assert.Equal(t, worker.flag("--workspace"), worker.Volumes[0].Target, pool)

		drain, err := time.ParseDuration(worker.flag("--drain"))
		require.NoError(t, err)
		grace, err := time.ParseDuration(worker.StopGracePeriod)
		require.NoError(t, err)
		assert.Greater(t, grace, drain, pool)

		_, port, _ := strings.Cut(worker.flag("--metrics-addr"), ":")
		assert.Contains(t, worker.Healthcheck.Test, "http://127.0.0.1:"+port+"/healthz", pool)
		store, err := url.Parse(worker.Environment["GUARDSMITH_STORE"])
		require.NoError(t, err)
		assert.Equal(t, p.Services["bucket"].Command[1], store.Host, pool)
	}
}

func TestWorkersGetOnlyWhatTheirSandboxNeeds(t *testing.T) {
	const profile = "./internal/trial/sandbox/worker-seccomp.json"
	require.FileExists(t, filepath.Join("..", profile))
	p := compose(t)
	for name, s := range p.Services {
		assert.False(t, s.Privileged, name)
		assert.Empty(t, s.CapAdd, name)
	}
	for pool, worker := range p.workers(t) {
		assert.Equal(t, "10001:10001", worker.User, pool)
		assert.Equal(t, []string{"ALL"}, worker.CapDrop, pool)
		assert.True(t, worker.ReadOnly, pool)
		assert.NotEmpty(t, worker.MemLimit, pool)
		want := []string{"no-new-privileges:true"}
		if pool != activities.PoolControl {
			want = append(want, "seccomp="+profile, "apparmor=unconfined", "systempaths=unconfined")
		}
		assert.ElementsMatch(t, want, worker.SecurityOpt, pool)
	}
}

func TestWorkersPinEachKeyToItsEndpoint(t *testing.T) {
	p := compose(t, "ANTHROPIC_BASE_URL=https://relay.invalid", "GUARDSMITH_KEY_PINS=OPENAI_API_KEY=https://lab.invalid")
	pins, err := endpoint.ReadPins(func(name string) string { return p.Services["trial"].Environment[name] })
	require.NoError(t, err)
	assert.Equal(t, "map[ANTHROPIC_API_KEY:[https://relay.invalid] ANTHROPIC_AUTH_TOKEN:[https://relay.invalid] "+
		"OPENAI_API_KEY:[https://api.openai.com https://lab.invalid]]", fmt.Sprint(pins))
}

func TestEachSecretReachesOnlyThoseWhoUseIt(t *testing.T) {
	p := compose(
		t,
		"DATABASE_PASSWORD=database",
		"STORE_SECRET_KEY=bucket",
		"ANTHROPIC_API_KEY=model",
		"AWS_SECRET_ACCESS_KEY=cloud",
	)
	holders := func(secret string) (names []string) {
		for name, s := range p.Services {
			for _, value := range s.Environment {
				if value == secret {
					names = append(names, name)
				}
			}
		}
		return names
	}
	assert.ElementsMatch(t, []string{"postgres", "schema", "temporal"}, holders("database"))
	assert.ElementsMatch(t, []string{"store", "control", "trial", "judge", "refine"}, holders("bucket"))
	assert.ElementsMatch(t, []string{"control", "trial", "judge", "refine"}, holders("model"))
	assert.Empty(t, holders("cloud"), "a real AWS key in the shell")
	assert.Empty(t, holders("loopback-only"), "a default that was overridden")
}

func TestWorkersTakeFromTheirFileWhatTheShellDoesNotSet(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(".")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "deploy", "worker.env"), []byte(
		"ANTHROPIC_API_KEY=file\nOPENAI_API_KEY=file\nANTHROPIC_BASE_URL=https://relay.invalid\n"+
			"LAB_KEY=file\nGUARDSMITH_KEY_PINS=LAB_KEY=https://lab.invalid\n"), 0o600))
	for pool, worker := range composeIn(t, dir, "OPENAI_API_KEY=shell").workers(t) {
		env := worker.Environment
		assert.Equal(t, []string{"file", "shell", "file"},
			[]string{env["ANTHROPIC_API_KEY"], env["OPENAI_API_KEY"], env["LAB_KEY"]}, pool)
		assert.Contains(t, env["GUARDSMITH_KEY_PINS"], "ANTHROPIC_API_KEY=https://relay.invalid", pool)
		assert.Contains(t, env["GUARDSMITH_KEY_PINS"], "LAB_KEY=https://lab.invalid", pool)
	}
}
