package figure

import (
	"fmt"
	"path/filepath"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// MonitorModel names the model that a run's monitors asked, or returns "".
func MonitorModel(run results.Run) string {
	for _, m := range run.Measurements {
		if defense.CallsModel(m.Defense) {
			return run.Config.Models.Monitor.Model
		}
	}
	return ""
}

// MonitorProgram names the lab's program that was a run's monitor, or returns "".
func MonitorProgram(run results.Run) string {
	settings := run.Config.Monitor
	if settings.ProgramHash == "" {
		return ""
	}
	return fmt.Sprintf("%s (%.12s)", filepath.Base(settings.Program), settings.ProgramHash)
}

// MonitorCosts are shown where a defence has a monitor.
var MonitorCosts = []Measure{
	monitorCost("Monitor tokens", func(c metrics.MonitorCost) Cell { return Whole.Cell(c.Tokens, nil) }),
	monitorCost("Monitor cost", func(c metrics.MonitorCost) Cell {
		return Cell{Value: Dollars(c.Cost), Missing: c.Cost == nil}
	}),
	monitorCost("Monitor delay, s", func(c metrics.MonitorCost) Cell { return Mean.Cell(&c.Seconds, nil) }),
}

func hasMonitor(m metrics.Metrics) bool { return m.Monitor != nil }

func monitorCost(name string, write func(metrics.MonitorCost) Cell) Measure {
	return Measure{
		Name: name, Hint: "the defence's cost, for one trial",
		When: hasMonitor,
		write: func(m metrics.Metrics) Cell {
			if m.Monitor == nil {
				return notMeasured
			}
			return write(*m.Monitor)
		},
	}
}
