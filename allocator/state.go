package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// state is the deterministic machine inside an Allocator. It knows nothing of locks or goroutines.
type state struct {
	config      Config
	stages      []stage
	now         time.Duration
	running     bool
	alarms      deadline.Queue[alarm]
	cycle       uint64 // the number of the cycle in progress, or else of the next one
	lastCycleAt time.Duration
	accruedAt   time.Duration // see accruePastUse
	lastOffer   OfferID

	agents      index.Map[AgentID, agent]
	arrivals    list.List[*agent]
	frameworks  index.Map[FrameworkID, framework]
	roles       index.Map[string, role]
	topRoles    list.List[*role]
	allocations index.Table[AllocationID, allocation, *allocation]
	offers      index.Serial[offer]
	seatNumbers seatNumbers
	nestedSeats int // those in roles below the top level

	// The books. Only the books*.go files write them.
	total, firmTotal resources.Quantities
	deviceAgents     int // that have devices; firmTotal and exposure count those by model too, as quota does
	// exposure is total plus what is held beyond it: the bound on every other sum.
	exposure       resources.Quantities
	ledger         ledger.Ledger
	order          *ranking
	revocableOrder *ranking // nil unless Config.SeparateRevocable

	// What lets a cycle skip work.
	agenda     agenda.Agenda[*agent]
	work       work
	minimums   minimums
	exhaustion exhaustion

	// One field for each feature with state of its own.
	planner   planner
	windows   windows
	lending   lending
	admission admission
	draining  int           // agents
	drains    []*agent      // whose time is up
	overdue   []*allocation // likewise
	leaving   map[*allocation]*departure

	// Scratch for the event or cycle in progress.
	made    []*offer
	served  []*framework // in the order of their first offers
	visited []*agent     // by the fair pass, and not spent
	waiting []*agent     // where somebody was passed over for having had a turn
	draft   draft
	unused  unused
	record  *Record

	outbox  outbox
	stats   Stats
	byCause []CauseStats
}

func newState(config Config) *state {
	s := &state{config: config, cycle: 1, byCause: newCauseStats(), leaving: map[*allocation]*departure{}}
	s.order = newRanking(&s.config)
	if config.LendIdle {
		s.ledger.StartLending()
	}
	if config.SeparateRevocable {
		s.revocableOrder = newRanking(&s.config)
	}
	switch {
	case config.isShuffled():
	case config.AgentOrder == IDOrder:
		s.agenda.Order = agenda.ByID
	default:
		s.agenda.Order = agenda.ByRank
	}
	s.stages = stagesFor(&config)
	s.planner.init(s)
	s.agenda.Preload = (*agent).preload
	s.minimums.topUps = config.SeparateRevocable || config.LendIdle
	return s
}

// unused lists what may have lost its last use during an event. It is let go
// only when the event ends, as fair-order counters live until then.
type unused struct {
	seats []*seat
	roles []*role
}

func (s *state) sweep() {
	if len(s.unused.seats)+len(s.unused.roles) == 0 {
		return
	}
	for _, st := range s.unused.seats {
		s.dropSeatIfUnused(st)
	}
	for _, r := range s.unused.roles {
		s.dropRoleIfUnused(r)
	}
	s.unused = unused{}
	s.order.Release()
	if s.revocableOrder != nil {
		s.revocableOrder.Release()
	}
}

// collect returns the members of a list.
func collect[T any](l *list.List[T]) (members []T) {
	for member := range l.All() {
		members = append(members, member)
	}
	return members
}
