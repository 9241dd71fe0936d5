package workflows

import (
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
)

// Interceptor belongs in the options of each worker that runs these workflows. It lets a pause
// and a resume that arrive together take effect in the order sent, which a workflow cannot
// learn from its signal channels. Without it, the two cancel out.
func Interceptor() interceptor.WorkerInterceptor { return &signalOrder{} }

type signalOrder struct {
	interceptor.WorkerInterceptorBase
}

func (*signalOrder) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	return &lastSignal{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

// lastSignal remembers which of pause and resume one workflow was sent last.
type lastSignal struct {
	interceptor.WorkflowInboundInterceptorBase
	name string
}

type lastSignalKey struct{}

func (l *lastSignal) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	return l.Next.ExecuteWorkflow(workflow.WithValue(ctx, lastSignalKey{}, l), in)
}

func (l *lastSignal) HandleSignal(ctx workflow.Context, in *interceptor.HandleSignalInput) error {
	if in.SignalName == SignalPause || in.SignalName == SignalResume {
		l.name = in.SignalName
	}
	return l.Next.HandleSignal(ctx, in)
}

// pausedAfterSignals says where the pauses and resumes being handled leave the run.
func (d *driver) pausedAfterSignals(ctx workflow.Context) bool {
	paused := d.pauses > d.resumes || d.pauses == d.resumes && d.Paused
	if d.pauses == 0 || d.resumes == 0 {
		return paused
	}
	// The answer is recorded, so that the history replays with or without the interceptor.
	_ = workflow.SideEffect(ctx, func(ctx workflow.Context) any {
		if last, ok := ctx.Value(lastSignalKey{}).(*lastSignal); ok {
			return last.name == SignalPause
		}
		return paused
	}).Get(&paused)
	return paused
}
