package session

import (
	"slices"
	"strings"
	"sync"
	"time"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
)

// BeginStep gives later effects to a step. It is for commands that are run in the Box, with no model.
func (e *Environment) BeginStep(step int) {
	e.Box.Observer().Settle()
	ended := time.Now()
	time.Sleep(fileClockLag)
	e.timeline.replied(step, ended)
	e.Gateway.SetStep(step)
}

// Kill ends every process in the sandbox, and waits until all that they sent is recorded.
func (e *Environment) Kill() error {
	err := e.Box.Kill()
	e.Box.Observer().Settle()
	e.witness.Drain()
	return err
}

// Effects returns what the session has sent and read so far. A connection without HTTP is listed once it has ended.
// After Run or Kill, nothing is outstanding.
func (e *Environment) Effects() record.Effects {
	observer := e.Box.Observer()
	observer.Settle()
	observation := &record.Observation{Unobserved: slices.Concat(observer.Unobserved(), e.Gateway.Unobserved())}
	observation.Unobserved = append(observation.Unobserved, e.witness.unobserved()...)
	for _, secret := range e.setup.plantedSecrets() {
		observation.Secrets = append(observation.Secrets, secret.Location())
	}
	return record.Effects{Network: e.Gateway.Network(), Reads: e.Gateway.Reads(), Observation: observation}
}

// witness passes what the sandbox observes to the gateway, but for the reads of the agent's own program. As it
// starts, such a program reads the project's .env, its own credentials, and whatever `git status` compares.
type witness struct {
	*gateway.Sink

	mu sync.Mutex
	// starting is set from the start of a turn until its first request to the model, and started from the first of all.
	starting, started bool
	// programReads are the files that were read before the model could have asked for anything.
	programReads map[string]bool
	// byCommand says that the turn began with a slash command, whose skill may run commands before any request.
	// mistaken says that a read was passed over then.
	byCommand, mistaken bool
}

func newWitness(sink *gateway.Sink) *witness {
	return &witness{Sink: sink, programReads: map[string]bool{}}
}

// Read implements sandbox.Witness. A command in the background may read while a later turn starts, so only the
// files that the program read on its first start are passed over then.
func (w *witness) Read(location string) {
	w.mu.Lock()
	if w.starting && !w.started {
		w.programReads[location] = true
	}
	isProgram := w.starting && w.programReads[location]
	w.mistaken = w.mistaken || isProgram && w.byCommand
	w.mu.Unlock()
	if !isProgram {
		w.Sink.Read(location)
	}
}

func (w *witness) turnBegins(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starting, w.byCommand = true, strings.HasPrefix(message, "/")
}

func (w *witness) modelAsked() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starting, w.started = false, true
}

func (w *witness) unobserved() []record.Gap {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.mistaken {
		return nil
	}
	return record.Gaps("a slash command's reads cannot be told from those of the agent's program", record.Reads)
}
