package referee

import (
	"time"

	"github.com/allot/allot/allocator"
)

// setWindow announces an agent's maintenance. The run goes on at least until that has begun, and ended.
func (h *host) setWindow(a *agent, w Window) {
	if a.gone {
		return
	}
	a.window = &w
	h.apply(allocator.SetMaintenance{
		Agent:  allocator.AgentID(a.Name),
		Window: allocator.Window{Start: h.scenario.Start + w.Start, Duration: w.Duration},
	})
	for _, at := range [...]time.Duration{w.Start, w.Start + w.Duration} {
		h.schedule(at, func() {})
	}
}

func (h *host) clearWindow(a *agent) {
	if a.window != nil {
		a.window = nil
		h.apply(allocator.ClearMaintenance{Agent: allocator.AgentID(a.Name)})
	}
}
