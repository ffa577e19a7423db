package ledger_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// tree returns accounts with guarantees and limits of cpus that a seed decides.
func tree(seed uint64) (*ledger.Ledger, []*ledger.Account) {
	random := rand.New(rand.NewPCG(seed, 0))
	books := &ledger.Ledger{}
	var accounts []*ledger.Account
	for _, top := range []string{"a", "b"} {
		x, y := random.IntN(2)*random.IntN(8), random.IntN(2)*random.IntN(8)
		above := x + y + random.IntN(2)*random.IntN(8)
		parent := books.Open(top, nil)
		accounts = append(accounts, parent, books.Open(top+"/x", parent), books.Open(top+"/y", parent))
		for i, guarantee := range []int{above, x, y} {
			accounts[len(accounts)-3+i].SetQuota(cpus(guarantee), cpuLimit([]int{-1, guarantee + random.IntN(10)}[random.IntN(2)]))
		}
	}
	books.ReplaceAvailable(cpus(0), cpus(100))
	return books, accounts
}

func figures(books *ledger.Ledger, accounts []*ledger.Account) string {
	all := []any{books.Required(), books.Available(), books.SurplusBesideKept(cpus(0))}
	for _, a := range accounts {
		all = append(all, a.AllCharged(), a.Consumed(), a.Charged(ledger.OnLoan), a.Owed(), a.Allowance(), a.UnmetBesideKept())
	}
	return fmt.Sprintf("%q", all)
}

func TestATrialRollsBackToEachMark(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	uses := []ledger.Use{ledger.Offered, ledger.Allocated, ledger.Reserved, ledger.Kept, ledger.OnLoan}
	for seed := range uint64(100) {
		books, accounts := tree(seed)
		trial := books.Try()
		var marks []ledger.Mark
		var before []string
		for range 6 {
			marks, before = append(marks, trial.Mark()), append(before, figures(books, accounts))
			a, use := accounts[random.IntN(len(accounts))], uses[random.IntN(len(uses))]
			trial.Take(a, use, cpus(3+random.IntN(5)), cpus(3+random.IntN(40))) // which may be more than is available
			trial.Free(a, use, cpus(random.IntN(3)), cpus(random.IntN(3)))
			require.NotEqual(t, before[0], figures(books, accounts))
		}
		for i, mark := range slices.Backward(marks) {
			trial.RollBackTo(mark)
			require.Equal(t, before[i], figures(books, accounts), "seed %d", seed)
		}
	}
}

// The model is a second ledger, in which all that is kept has been granted.
func TestWhatIsKeptCountsAsIfGranted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	narrowed := 0
	for seed := range uint64(300) {
		books, accounts := tree(seed)
		model, granted := tree(seed)
		var kept resources.Quantities
		for range 4 {
			i, amount := random.IntN(len(accounts)), cpus(random.IntN(4))
			use := []ledger.Use{ledger.Allocated, ledger.Kept}[random.IntN(2)]
			accounts[i].Charge(use, amount)
			granted[i].Charge(ledger.Allocated, amount)
			if use == ledger.Kept {
				kept = kept.Add(amount)
			}
		}
		model.CountAvailable(&kept, -1)
		require.Equal(t, model.Surplus().Min(books.Surplus()).String(), books.SurplusBesideKept(kept).String())
		for i, a := range accounts {
			require.Equal(t, granted[i].Unmet().String(), a.UnmetBesideKept().String())
			charge := cpus(1 + random.IntN(6))
			require.Equal(t, a.Unmet().Contains(charge), a.Covers(charge.With("mem", 9), nil))
			require.Equal(t, granted[i].Unmet().Contains(charge), a.CoversBesideKept(charge))

			var whole, want ledger.Budget
			a.FillBudget(&whole, ledger.Guaranteed)
			granted[i].FillBudget(&want, ledger.Guaranteed)
			got := whole
			a.LeaveKept(&got, kept)
			require.True(t, whole.Amount.Contains(got.Amount), "seed %d: what is kept only narrows a budget", seed)
			require.True(t, want.Amount.Max(got.Entitled).Contains(got.Amount), "seed %d: only a guarantee may take what is kept", seed)
			require.True(t, got.Amount.Contains(want.Amount.Min(whole.Amount)), "seed %d: %v of %v is left to %s", seed, got.Amount, want.Amount, a.Quota().Role)
			if !got.Amount.Equal(whole.Amount) {
				narrowed++
			}
		}
	}
	assert.Greater(t, narrowed, 200)
}

func TestAGuaranteeCoversOnlyWhatHasOneOfItsNames(t *testing.T) {
	q := resources.MustParseQuantities
	var books ledger.Ledger
	parent := books.Open("a", nil)
	child := books.Open("a/x", parent)
	parent.SetQuota(q("cpus:4;mem:4"), resources.Limits{})
	child.SetQuota(q("cpus:1"), resources.Limits{})

	assert.False(t, child.Covers(q("gpus:1"), nil))
	assert.True(t, child.Covers(q("cpus:1;mem:9"), nil), "its own guarantee says nothing of memory")
	assert.True(t, child.Covers(q("cpus:4;mem:4"), nil))
	assert.False(t, child.Covers(q("cpus:4;mem:4"), parent), "without its parent's")
	assert.False(t, child.Covers(q("cpus:4;mem:5"), nil))
	assert.Equal(t, "cpus:2", child.Guarded(q("cpus:2;mem:2")).String())
	assert.Equal(t, "mem:2", child.Guarded(q("gpus:1;mem:2")).String())
}

func TestALoanCountsAgainstLimitsAlone(t *testing.T) {
	var books ledger.Ledger
	parent := books.Open("a", nil)
	child := books.Open("a/x", parent)
	parent.SetQuota(cpus(2), cpuLimit(10))
	child.Charge(ledger.OnLoan, cpus(3))
	assert.Equal(t, cpuLimit(7).String(), child.Allowance().String())
	assert.Equal(t, cpus(2).String(), books.Required().String())
	assert.True(t, parent.AllCharged().IsEmpty())
}

func TestATrialThatFreesMoreThanIsChargedRollsBackExactly(t *testing.T) {
	for _, use := range []ledger.Use{ledger.Offered, ledger.Allocated, ledger.Kept, ledger.Recallable, ledger.OnLoan, ledger.Protected} {
		books, accounts := tree(1)
		account := accounts[1]
		account.Charge(use, cpus(1))
		before := account.Charged(use)
		require.False(t, before.IsEmpty(), use)
		trial := books.Try()
		trial.Free(account, use, before.Add(cpus(5)), cpus(0))
		trial.RollBack()
		assert.Equal(t, before.String(), account.Charged(use).String(), use)
	}
}
