package allocator_test

import (
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/eventgen"
)

// Few events of other runs are about parts, replacement, protected requests or priority scopes. Here most are.
func TestPropertyAllHoldsForBusyGangs(t *testing.T) {
	t.Parallel()
	scope := eventgen.Scope{Extended: true, Contended: true, Gangs: true}
	floors := propTally{casePart: 30, caseReplacement: 3, caseNotReplaced: 3, caseProtected: 2}
	for name, start := range map[string]func(allocator.Config) propSubject{
		"every event is safe":              propNewHost,
		"restoring changes nothing":        propTwins(propRestore),
		"questions change nothing":         propTwins(propAskEverything),
		"nothing happens before it is due": propNewSleeper,
		"Explain agrees with the cycle":    propNewInquirer,
		"Waiting agrees with Explain":      propNewLister,
		"traces replay":                    propNewTracer,
	} {
		t.Run(name, propRun{seeds: 15, events: propTracedEvents, scope: scope, start: start, floors: floors}.check)
	}
}
