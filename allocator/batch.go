package allocator

import (
	"time"
)

// Batch returns the settings for a queue of jobs whose frameworks work on request: short jobs go first but none
// waits for ever, past use counts, tasks are packed, idle guarantees are lent, and the allocator names victims by itself.
// Set [Config.OnRecall] to end them. docs/batch.md gives the reason for each choice.
func Batch() Config {
	config := Advised()
	config.AgentOrder = LeastStranding
	config.QueueOrder = ShortestFirst
	config.HalfLife = 7 * 24 * time.Hour
	config.LendIdle = true
	config.LoansWithinLimits = true
	config.PreemptForGuarantee = true
	config.PreemptForFairShare = true
	config.PreemptForPriority = true
	config.PreemptAfter = time.Minute
	config.MinRunTime = 10 * time.Minute
	return config
}
