package sim_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

// tryJobs takes an empty text for no table of teams.
func tryJobs(s sim.Scenario, jobsFile, teamsFile string) (sim.Scenario, error) {
	jobs, jobsErr := sim.ReadJobs(strings.NewReader(jobsFile), "jobs.csv")
	var teams sim.TeamTable
	var teamsErr error
	if teamsFile != "" {
		teams, teamsErr = sim.ReadTeams(strings.NewReader(teamsFile), "teams.csv")
	}
	if err := cmp.Or(jobsErr, teamsErr); err != nil {
		return s, err
	}
	return s.WithJobs(jobs, teams)
}

func withJobs(t *testing.T, s sim.Scenario, jobsFile, teamsFile string) sim.Scenario {
	t.Helper()
	s, err := tryJobs(s, jobsFile, teamsFile)
	require.NoError(t, err)
	return s
}

func threeNodes(t *testing.T) sim.Scenario {
	return parse(t, `
settings: batch
agents: [{name: n, count: 3, resources: "cpus:64;mem:512G", devices: "gpus[A100]:8"}]`)
}

func TestJobTableWithEveryColumn(t *testing.T) {
	s := withJobs(t, threeNodes(t), text(t, "testdata/jobs.csv"), text(t, "testdata/teams.csv"))
	needs := resources.MustParseQuantities
	assert.Empty(t, s.Warnings)
	assert.Equal(t, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Unix(), int64(s.Origin.Seconds()))
	assert.Equal(t, []sim.Role{
		{Name: "speech", Guarantees: needs("gpus:8")}, {Name: "vision", Guarantees: needs("gpus:16")},
	}, s.Roles)
	assert.Equal(t, sim.Tasks{
		Name: "notebook", Kind: "ben", Needs: needs("gpus:0.5;cpus:2.5;mem:16G"), QueuePriority: 1,
		Start: 50 * time.Minute, RunTime: sim.Fixed(90 * time.Minute), TimeLimit: 2 * time.Hour,
	}, s.Frameworks[0].Tasks[0])
	assert.Equal(t, sim.Framework{Name: "vision", Mode: sim.ByRequests, Revocable: true, Tasks: []sim.Tasks{
		{
			Name: "pretrain", Kind: "ana", Needs: needs("gpus:8;cpus:32;mem:256G"), Models: []string{"A100"},
			Gang: true, Count: 3, Batch: 3, RunTime: sim.Fixed(8 * time.Hour), TimeLimit: 12 * time.Hour,
		},
		{
			Name: "sweep", Kind: "ana", Needs: needs("gpus:2;cpus:8;mem:1536"),
			Start: 2 * time.Hour, RunTime: sim.Fixed(1250500 * time.Millisecond),
		},
	}}, s.Frameworks[1])

	r := play(t, s)
	assert.Equal(t, []int{5, 7, 7}, []int{r.Jobs, r.Tasks, r.Finished})
}

func TestJobTablesAsPeopleSaveThem(t *testing.T) {
	const header = "job,team,submit,duration,gpus,cpus,memory,time_limit\n"
	want := withJobs(t, threeNodes(t), header+"j,Speech-Lab,86400,5400,1,0.5,1536,0", "team,gpus\nSpeech-Lab,8")
	for _, file := range []string{
		header + "j,Speech Lab,1970-01-02,1h30m,1.0,500m,1.5G,UNLIMITED",
		header + "j, Speech  Lab ,1970-01-02T01:00:00+01:00,01:30:00,1,.5,1.5 GiB,n/a\nTotal,,,,1,,,",
		"\ufeffOur jobs\r\n\r\nMemory;CPUs;GPUs;Duration;Submit;Team;Job\r\n1,5 GB;0,5;1;1,5 h;86.400;Speech Lab;j\r\n",
	} {
		assert.Equal(t, want, withJobs(t, threeNodes(t), file, "GPUs;Team\r\n8;Speech Lab\r\n8;Total\r\n"), file)
	}
}

func TestTheMachineIsTheTeamsGPUs(t *testing.T) {
	const jobs = `job,team,submit,duration,gpus,cpus,model,mem
twelve,a,0,10,12,,,
typed,a,0,10,1.5,4,H100,
no-gpu,a,0,10,0,4,,
guest,c,0,10,3,,,`
	s := withJobs(t, sim.Scenario{Settings: allocator.Batch()}, jobs, "team,gpus\na,11\nb,8")
	assert.Equal(t, []sim.Agents{
		{Name: "node", Count: 2, Resources: resources.MustParse("gpus:8")},
		{Name: "node-small", Count: 1, Resources: resources.MustParse("gpus:3")},
	}, s.Agents)
	r := play(t, s)
	assert.Equal(t, []string{
		`jobs.csv: columns that are not read: "mem"`,
		`teams that are not in the table of teams, which have no guarantee: 1, such as "c"`,
		`teams with no jobs, whose GPUs others can only borrow: 1, such as "b"`,
		`jobs that ask for parts of several nodes, which take those whole: 1, such as "twelve"`,
		`jobs with cpus, memory or a model, which are ignored as no nodes are given: 1, such as "typed"`,
		`jobs that ask for parts of several GPUs, which take those whole: 1, such as "typed"`,
		`jobs with no GPUs, which are left out as no nodes are given: 1, such as "no-gpu"`,
	}, r.Warnings)
	assert.Equal(t, []int{3, 4}, []int{r.Jobs, r.Finished})
}

func TestAFractionOfAGPUSitsOnOneDevice(t *testing.T) {
	const jobs = "job,team,submit,duration,gpus\n1,a,0,10,0.6\n2,a,0,10,0.6\n3,a,0,10,0.6"
	s := withJobs(t, sim.Scenario{}, jobs, "team,gpus\na,2")
	assert.Greater(t, play(t, s).Wait.Worst, 10.0)
}

func TestAGangIsOfTheLargestNodesThatWillDo(t *testing.T) {
	s := withJobs(t, parse(t, `
agents: [{name: a, count: 4, devices: "gpus[T4]:2"}, {name: b, count: 2, devices: "gpus[A100]:4"}]`),
		"job,submit,duration,gpus,model\nany,0,1,8,\nold,0,1,8,T4\nsmall,0,1,4,T4|A100", "")
	var shapes []string
	for _, tasks := range s.Frameworks[0].Tasks {
		shapes = append(shapes, fmt.Sprint(tasks.Count, " ", tasks.Needs))
	}
	assert.Equal(t, []string{"2 gpus:4", "4 gpus:2", "0 gpus:4"}, shapes)
	assert.Equal(t, 7, play(t, s).Finished)
}

func TestTeamsAmendTheRolesOfAScenario(t *testing.T) {
	given := threeNodes(t)
	given.Roles = []sim.Role{{Name: "lab", Weight: 2, Guarantees: resources.MustParseQuantities("cpus:4;gpus:1")}}
	s := withJobs(t, given, "job,team,submit,duration,gpus\n1,lab/a,0,10,1", "team,gpus\nlab/a,8\nlab/b,4\nlab,2")
	assert.Equal(t, sim.Role{Name: "lab", Weight: 2, Guarantees: resources.MustParseQuantities("cpus:4;gpus:14")}, s.Roles[0])
	assert.Equal(t, "cpus:4;gpus:1", given.Roles[0].Guarantees.String())
	assert.Equal(t, 1, play(t, s).Finished)
}

func TestBadJobsAndTeams(t *testing.T) {
	const jobs = "job,team,submit,duration,gpus,memory,time_limit,priority\na,t,0,1,1,,,\n"
	for row, want := range map[string]string{
		"a,t,0,1,1,,,":         `job: "a" is also in an earlier row`,
		"b,t//u,0,1,1,,,":      `team names a role`,
		"b,t,soon,1,1,,,":      `submit "soon"`,
		"b,t,2e9,1,1,,,":       `submit is more than 50 years from`,
		"b,t,0,,1,,,":          `duration "" is not a finite number`,
		"b,t,0,-1,1,,,":        `duration: "-1" is not from 0 to 50 years`,
		"b,t,0,1,-1,,,":        `gpus: -1 is negative`,
		"b,t,0,1,1e9,,,":       `more than 100000 GPUs`,
		"b,t,0,1,0,,,":         `no cpus, memory or gpus`,
		"b,t,0,1,1,4 bags,,":   `memory: .*not B, KB`,
		"b,t,0,1,1,-4G,,":      `memory: .*negative`,
		"b,t,0,1,1,1;cpus:1,,": `memory "1;cpus:1"`,
		"b,t,0,1,1,,10:30,":    `time_limit "10:30" may be hours and minutes`,
		"b,t,0,1,1,,,1.5":      `priority: 1.5 is not a whole number`,
		"Total,,,,7,,,":        `named like a total`,
	} {
		_, err := tryJobs(sim.Scenario{}, jobs+row, "team,gpus\nt,8")
		require.ErrorIs(t, err, sim.ErrInvalid, row)
		assert.Regexp(t, `^jobs\.csv:3: .*`+want, err.Error())
	}
	var nested strings.Builder
	for i := range 200 {
		fmt.Fprintf(&nested, "%d%s,0\n", i, strings.Repeat("/x", 60))
	}
	for rows, want := range map[string]string{
		"t,8\nt,8":      `teams.csv:3: team: "t" is also in an earlier row`,
		"t,0.5":         `teams.csv:2: gpus: 0.5 is not a whole number`,
		"t,-8":          `teams.csv:2: gpus: -8 is not a whole number, zero or above`,
		"t,1e30":        `teams.csv:2: the teams have more than 1600000 GPUs`,
		",8":            `teams.csv:2: team names a role: the name is missing`,
		nested.String(): `more than 10000 teams`,
		"":              `teams.csv: the table has no rows`,
		"t,0":           `the jobs have no machine`,
	} {
		_, err := tryJobs(sim.Scenario{}, jobs, "team,gpus\n"+rows)
		require.ErrorIs(t, err, sim.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
	_, err := tryJobs(threeNodes(t), jobs, "team,gpus\nt,25")
	assert.ErrorContains(t, err, "the teams are guaranteed 25 GPUs, and the nodes have 24")
	_, err = tryJobs(threeNodes(t), "job,submit,duration,gpus,cpus,CPUs\na,0,1,1,1,2", "")
	assert.ErrorContains(t, err, "two columns are named cpus")
}

func FuzzJobTables(f *testing.F) {
	f.Add(text(f, "testdata/jobs.csv"), text(f, "testdata/teams.csv"))
	f.Add("job;team;submit;duration;gpus;memory\n1;a/b;0;1-00:00:00;12;1,5 GB\n2;c;5;1h;0,5;", "team;gpus\na/b;17\nTotal;17")
	f.Fuzz(func(t *testing.T, jobsFile, teamsFile string) {
		for _, given := range []sim.Scenario{{Settings: allocator.Batch()}, threeNodes(t)} {
			if s, err := tryJobs(given, jobsFile, teamsFile); err != nil {
				require.ErrorIs(t, err, sim.ErrInvalid)
			} else {
				playBriefly(t, saving(s, time.Minute, time.Second))
			}
		}
	})
}
