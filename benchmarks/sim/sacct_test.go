package sim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

func TestSacctWithEveryKindOfRow(t *testing.T) {
	file := text(t, "testdata/sacct.txt")
	s := withJobs(t, threeNodes(t), file, "team,gpus\nspeech,8\nvision,16")
	needs := resources.MustParseQuantities
	assert.Equal(t, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Unix(), int64(s.Origin.Seconds()))
	assert.Equal(t, []sim.Framework{
		{Name: "speech", Mode: sim.ByRequests, Revocable: true, Tasks: []sim.Tasks{
			{
				Name: "11_1", Kind: "ben", Needs: needs("cpus:4;gpus:1;mem:64000"),
				Start: 10 * time.Minute, RunTime: sim.Fixed(time.Hour + 20*time.Second), TimeLimit: time.Hour,
			},
			{
				Name: "14", Kind: "ben", Needs: needs("cpus:8;gpus:2;mem:32G"),
				Start: 3 * time.Hour, RunTime: sim.Fixed(2 * time.Hour),
			},
		}},
		{Name: "vision", Mode: sim.ByRequests, Revocable: true, Tasks: []sim.Tasks{
			{
				Name: "10", Kind: "ana", Needs: needs("cpus:16;gpus:4;mem:125G"), Models: []string{"A100"},
				Gang: true, Count: 2, Batch: 2, RunTime: sim.Fixed(26 * time.Hour), TimeLimit: 48 * time.Hour,
			},
			{
				Name: "13+0", Kind: "ana", Start: 30 * time.Minute,
				RunTime: sim.Fixed(602 * time.Second), TimeLimit: 30 * time.Minute,
				Parts: []sim.Part{
					{Name: "0", Needs: needs("cpus:2;mem:4000"), Count: 1},
					{Name: "1", Needs: needs("cpus:4;gpus:2;mem:8G"), Count: 2},
				},
			},
		}},
	}, s.Frameworks)

	r := play(t, s)
	assert.Equal(t, []int{4, 7, 7}, []int{r.Jobs, r.Tasks, r.Placed})
	assert.Equal(t, []string{
		`jobs.csv: jobs that never started or have no run time, which are left out: 2, such as "11_[2-9%1]"`,
		"jobs.csv: jobs that ran past their time limit: 1; stopping them there cuts off under 0.1% of the work",
		"jobs.csv: jobs that had not ended, which run for as long as they had so far: 1, with 1.9% of the work",
	}, r.Warnings)
}

// describeJobs gives each job's name, count of tasks, needs and models.
func describeJobs(s sim.Scenario) string {
	var lines []string
	for _, job := range s.Frameworks[0].Tasks {
		lines = append(lines, fmt.Sprintf("%s %d×%v %v", job.Name, max(job.Count, 1), job.Needs, job.Models))
	}
	return strings.Join(lines, "\n")
}

func TestFormsOfSacct(t *testing.T) {
	want := []sim.Tasks{{
		Name: "7", Needs: resources.MustParseQuantities("cpus:4"),
		RunTime: sim.Fixed(90 * time.Second), TimeLimit: 2 * time.Hour,
	}}
	const day = "2026-03-02T"
	for name, file := range map[string]string{
		"no Elapsed": "JobID|Submit|Start|End|AllocCPUS|Timelimit\n" +
			"7|" + day + "09:00:00|" + day + "09:01:00|" + day + "09:02:30|4|02:00:00",
		"-p":        "JobID|Submit|Elapsed|NCPUS|Timelimit|\n7|" + day + "09:00:00|00:01:30|4|02:00:00|\n",
		"raw":       "JobIDRaw|Submit|ElapsedRaw|ReqTRES|TimelimitRaw\n7|1772442000|90|cpu=4|120\n7.extern|1772442000|90||",
		"minutes":   "JobID|Submit|Elapsed|AllocTRES|Timelimit\n7|" + day + "09:00:00|01:30|cpu=4|02:00:00",
		"suspended": "JobID|Submit|Start|End|Elapsed|NCPUS|Timelimit\n7|0|0|900|00:01:30|4|02:00:00",
		"quotes":    "JobName|JobID|Submit|Elapsed|NCPUS|Timelimit\n\"a 6\" disk|7|0|00:01:30|4|02:00:00",
		"commas":    "JobID,Submit,Elapsed,AllocTRES,Timelimit\r\n7,2026-03-02 09:00,0:01:30,\"cpu=4,node=1\",2:00:00\r\n",
		"a total":   "JobID;Submit;Elapsed;NCPUS;Timelimit\n7;0;00:01:30;4,0;02:00:00\nTotal;;;4;",
		"cancelled": "JobID|Submit|Start|End|NCPUS|Timelimit\n6|0|5|5|0|UNLIMITED\n7|0|0|90|4|02:00:00",
		"running":   "JobID|Submit|Start|End|NCPUS|Timelimit\n7|0|10|Unknown|4|02:00:00\n8|100|Unknown|Unknown|1|",
		"joined": "JobID|Submit|Start|End|Elapsed|NCPUS|Timelimit\n7|0|0|Unknown|00:00:10|4|02:00:00\n" +
			"JobID|Submit|Start|End|Elapsed|NCPUS|Timelimit\n7|0|0|90|00:01:30|4|02:00:00",
	} {
		assert.Equal(t, want, withJobs(t, threeNodes(t), file, "").Frameworks[0].Tasks, name)
	}
}

const sacctHeader = "JobID|Submit|Elapsed|AllocTRES\n"

func TestWhatAJobOfSacctTakes(t *testing.T) {
	for tres, c := range map[string]struct{ want, warning string }{
		"gres/gpu:a100=2":                             {"1×gpus:2 [A100]", ""},
		"gres/gpu:a100=1,gres/gpu:h100=1":             {"1×gpus:2 [A100]", ""},
		"gres/gpu=1,gres/gpumem=80G,gres/gpuutil=9":   {"1×gpus:1 []", ""},
		"gres/gpu:tesla=1,gres/gpu=1":                 {"1×gpus:1 []", "no node's model"},
		"cpu=96,mem=0.50T,node=2":                     {"2×cpus:48;mem:262144 []", ""},
		"cpu=1,mem=2048K,energy=18446744073709551614": {"1×cpus:1;mem:2 []", ""},
		"cpu=2K,node=1K":                              {"1024×cpus:2 []", ""},
		"gres/gpu=3,node=2":                           {"2×gpus:2 []", "do not divide evenly"},
		"cpu=64,gres/gpu=16,node=1":                   {"2×cpus:32;gpus:8 []", ""},
		"cpu=1,gres/shard=2":                          {"1×cpus:1 []", "other than GPUs"},
	} {
		s := withJobs(t, threeNodes(t), sacctHeader+"7|0|00:01:00|"+tres, "")
		assert.Equal(t, "7 "+c.want, describeJobs(s), tres)
		assert.Equal(t, c.warning == "", len(s.Warnings) == 0, tres)
		assert.Contains(t, strings.Join(s.Warnings, "\n"), c.warning, tres)
	}
}

func TestEachRunOfARequeuedJobCounts(t *testing.T) {
	s := withJobs(t, threeNodes(t), sacctHeader+"7|0|00:01:00|cpu=1\n7|70|00:02:00|cpu=2", "")
	assert.Equal(t, "7 1×cpus:1 []\n7#2 1×cpus:2 []", describeJobs(s))
}

func TestComponentsPastTheMostPartsStillRun(t *testing.T) {
	var rows strings.Builder
	for i := range 17 {
		fmt.Fprintf(&rows, "7+%d|0|00:01:00|cpu=1\n", i)
	}
	r := play(t, withJobs(t, threeNodes(t), sacctHeader+rows.String(), ""))
	assert.Equal(t, []int{2, 17, 1}, []int{r.Jobs, r.Finished, len(r.Warnings)})
}

var badSacct = map[string]string{
	sacctHeader:                                "jobs.csv: it lists no job that ran",
	sacctHeader + "7.0|0|00:01:00|cpu=1":       "jobs.csv: it lists no job that ran",
	sacctHeader + "|0|00:01:00|cpu=1":          "jobs.csv:2: JobID: the name is missing",
	sacctHeader + "7|Ystday 09:00|01:00|cpu=1": `jobs.csv:2: bad value: Submit "Ystday 09:00" is neither`,
	sacctHeader + "7|0|60|cpu=1":               `jobs.csv:2: Elapsed: "60" is not a length of time as sacct prints it`,
	sacctHeader + "7|0|01:00|cpu=-1":           `jobs.csv:2: "cpu=-1" is not a resource with an amount`,
	sacctHeader + "7|0|01:00|cpu=1,gres/g+":    `jobs.csv:2: "gres/g+" is not a resource with an amount`,
	sacctHeader + "7|0|01:00|gres/gpu=100001":  "jobs.csv:2: the job has more than 100000 GPUs or nodes",
	sacctHeader + "7|0|01:00|gres/gpu=0.5":     "jobs.csv:2: the job has 0.5 GPUs",
	sacctHeader + "7|0|01:00|billing=1":        "jobs.csv:2: the job ran, but has no cpus",
	sacctHeader + "7|0|01:00|cpu=1|x":          "jobs.csv:2: bad row: 5 cells where the header has 4; leave out",
	"JobID|Submit|Elapsed\n7|0|01:00":          "jobs.csv: bad header: no column AllocTRES",
	"JobID|Submit|Elapsed|NCPUS\n7|0|01:00|x":  `jobs.csv:2: bad value: NCPUS "x"`,
	"JobID|Elapsed|NCPUS\n7|01:00|1":           "jobs.csv:1: bad header: no column Submit",
	"JobID|Submit|Start|End|NCPUS\n7|0|9|8|1":  "jobs.csv:2: End is before Start",
	"job_id,submit,duration,gpus\n7,0,1,1":     "jobs.csv:1: bad header: no column job",
}

func TestBadSacct(t *testing.T) {
	for file, want := range badSacct {
		_, err := tryJobs(threeNodes(t), file, "")
		require.ErrorIs(t, err, sim.ErrInvalid, file)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzSacct(f *testing.F) {
	f.Add(text(f, "testdata/sacct.txt"))
	f.Add("JobIDRaw|Submit|Start|End|NCPUS|NNodes|TimelimitRaw|\n7|0|5|Unknown|4|2|1|\n7|9|9|99|1K|1|UNLIMITED|")
	f.Add(sacctHeader + "7+0|0|01:00|cpu=1,gres/gpu:a100=3,node=2\n7+1|0|1-00:00:00|mem=1.50G,gres/gpu=12")
	for file := range badSacct {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		for _, given := range []sim.Scenario{{}, threeNodes(t)} {
			if s, err := tryJobs(given, file, "team,gpus\nvision,12"); err != nil {
				require.ErrorIs(t, err, sim.ErrInvalid)
			} else {
				playBriefly(t, s)
			}
		}
	})
}
