package referee

import (
	"testing"

	"github.com/allot/allot/allocator"
)

// rareCase is a seed beyond those that are played by default, and what goes wrong in it if the allocator lacks a rule.
type rareCase struct {
	seed  uint64
	fault string
}

func TestRareCasesOfPromises(t *testing.T) {
	t.Parallel()
	playRareCases(t, Generate, []rareCase{
		{594, "a victim starts again ahead of the request that it has left for, and takes its quota"},
		{2959, "a task is moved for quota that it takes back"},
		{6000, "a recall takes a task too many, as it is searched for before a cleared plan has started"},
		{6060, "a hold waits for good on guests that stay"},
		{6469, "tasks are moved for a guarantee on a model that it does not cover"},
		{7232, "a hung replica counts as away more than once"},
		{9328, "a gang gets no guarantee as only a mix of models covers it"},
		{11203, "a search of a scope misses a replacement behind a higher priority"},
		{12772, "moved tasks wait on after the firm request that they have made way for"},
		{13295, "a request is not tried again when a part of a held device is taken"},
		{22562, "loans are recalled for a guarantee that a replacement is about to use"},
		{26025, "a role's small tasks take the limit of its own plan, as loans leave its guarantee unused"},
		{34449, "two elastic gangs evict each other in turn, each for its guarantee"},
		{41349, "replicas go one by one for a firm request, and may not borrow to start again"},
		{42029, "a task is recalled from a role that only an offer puts above its guarantee"},
		{43551, "no cycle follows a recall that lets another owner recall"},
		{44173, "victims go for a task that then keeps an earlier plan off its room"},
		{51089, "a request is not tried again once another has made it a borrower"},
		{64418, "a victim starts again on the guarantee of its role's other loans, and so undoes a recall"},
		{64748, "a replacement within its guarantee loses its room to a hold for another's"},
		{72511, "a firm request is not tried again once a borrower's plan has become a loan"},
	})
}

func TestRareCasesOfTheCalendar(t *testing.T) {
	t.Parallel()
	playRareCases(t, GenerateCalendar, []rareCase{
		{416, "a running booking is found short before a later one has moved"},
		{623, "a task borrows the model that victims are leaving for"},
		{2734, "a task starts on the device that a booking is clearing"},
		{3166, "a small request evicts into the hold of one that is ahead of it"},
		{5725, "a booking that shrinks leaves a task behind in the room of another"},
		{6027, "a booked and protected request waits behind a hold"},
		{6125, "a booking stays off a part of a device for one that is not yet live"},
		{6488, "a booking counts on the room of its own leaving task twice"},
		{7234, "a look gives away the room of a window that has just ended, and evicts for a guarantee"},
		{9169, "a task is evicted for a gang that is evicted itself"},
		{9404, "a start shuns the room made for it as its agent has a window"},
		{12691, "a protected task runs into a booking whose follower has a longer notice"},
		{13389, "a task is evicted for a request that may not borrow its room"},
		{13625, "a hold stays for good for a moved task that has hung"},
		{14041, "victims go for a protected gang that a booking keeps from its limit"},
		{14553, "replicas go one by one on a ground that lasts only while the role's own victims are gone"},
		{21526, "whether a gang fits its limit rests on the order of the agents"},
		{21546, "two holds that borrow a reservation keep a limit from each other"},
		{22232, "a protected task is offered a part of the last device that a booking could have"},
		{22362, "a hung task that no eviction can remind keeps other victims from being named"},
		{31594, "a protected task that outlasts its booking gets a model that its guarantee does not cover"},
		{32812, "a hold is doubted for the window of an agent that it has left"},
		{32831, "a part that is to be spread crowds onto one agent to keep clear of a booking"},
		{34469, "a gang with parts does not find the room of its own plan"},
		{102756, "a task starts on the idle part of a device that a booking counts on, and is recalled again and again"},
		{201321, "a victim starts again within its guarantee, on the model that its role's limit keeps for a plan"},
	})
}

func playRareCases(t *testing.T, scenarioOf func(uint64) Scenario, cases []rareCase) {
	for _, c := range cases {
		t.Run(c.fault, func(t *testing.T) {
			verdicts := playSeeds(t, []uint64{c.seed}, scenarioOf, allocator.Batch(), nil)
			for broken, faults := range verdicts.faults {
				t.Errorf("%s: %s", broken.name, describeFaults(faults))
			}
		})
	}
}
