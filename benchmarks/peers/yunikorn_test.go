package peers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	"github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

const managerID = "peers"

// placeWithYuniKorn times YuniKorn's core from the submission of all asks, which go round
// the apps, until it has reported the last placement. Its logging is off, and so is its event
// tracking, as allot's side has no observer either.
func placeWithYuniKorn(tb testing.TB, s scenario) outcome {
	silent := zap.NewProductionConfig()
	log.InitializeLogger(zap.NewNop(), &silent)
	// It schedules by itself and has no web service, which would listen on a port.
	services := entrypoint.StartAllServicesWithParams(false, false)
	defer services.StopAll()
	core := services.RMProxy

	m := &manager{accepted: make(chan string, s.nodes+s.apps), placed: make(chan placement, s.tasks), rejected: make(chan string, s.nodes+s.apps+s.tasks)}
	_, err := core.RegisterResourceManager(&si.RegisterResourceManagerRequest{
		RmID: managerID, PolicyGroup: "queues", Version: "1", Config: queueConfig(s),
		ExtraConfig: map[string]string{"log.level": "ERROR", "event.trackingEnabled": "false"},
	}, m)
	require.NoError(tb, err)
	require.NoError(tb, core.UpdateNode(nodeRequest(s)))
	require.NoError(tb, core.UpdateApplication(appRequest(s)))
	receive(tb, m.accepted, s.nodes+s.apps, m.rejected)

	asks := askRequest(s)
	began := startClock()
	require.NoError(tb, core.UpdateAllocation(asks))
	placements := receive(tb, m.placed, s.tasks, m.rejected)
	return outcome{placements, time.Since(began)}
}

func receive[T any](tb testing.TB, from <-chan T, n int, rejected <-chan string) []T {
	values, timeout := make([]T, 0, n), time.After(5*time.Minute)
	for len(values) < n {
		select {
		case value := <-from:
			values = append(values, value)
		case reason := <-rejected:
			tb.Fatal("YuniKorn refused: ", reason)
		case <-timeout:
			tb.Fatalf("YuniKorn gave %d answers of %d", len(values), n)
		}
	}
	return values
}

// queueConfig asks for fair order among the apps of a queue, where the default is first come, first served.
func queueConfig(s scenario) string {
	var queues []string
	for i := range s.queues {
		queues = append(queues, fmt.Sprintf("{name: %s, properties: {application.sort.policy: fair}}", queueName(i)))
	}
	return fmt.Sprintf(`partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [%s]}]}]`, strings.Join(queues, ", "))
}

func roomFor(tasks int) *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{"vcore": {Value: int64(tasks)}, "memory": {Value: int64(tasks * taskMem)}}}
}

func nodeRequest(s scenario) *si.NodeRequest {
	request := &si.NodeRequest{RmID: managerID}
	for i := range s.nodes {
		request.Nodes = append(request.Nodes, &si.NodeInfo{
			NodeID: nodeName(i), Action: si.NodeInfo_CREATE, Attributes: map[string]string{}, SchedulableResource: roomFor(s.slotsPerNode()),
		})
	}
	return request
}

func appRequest(s scenario) *si.ApplicationRequest {
	request := &si.ApplicationRequest{RmID: managerID}
	for i := range s.apps {
		request.New = append(request.New, &si.AddApplicationRequest{
			ApplicationID: appName(i), QueueName: "root." + s.queueOf(i), Ugi: &si.UserGroupInformation{User: "user", Groups: []string{"users"}},
		})
	}
	return request
}

func askRequest(s scenario) *si.AllocationRequest {
	request := &si.AllocationRequest{RmID: managerID}
	for i := range s.tasks {
		request.Allocations = append(request.Allocations, &si.Allocation{
			AllocationKey: taskName(i), ApplicationID: appName(i % s.apps), ResourcePerAlloc: roomFor(1),
		})
	}
	return request
}

// manager is the resource manager that YuniKorn reports to. It objects to no node.
type manager struct {
	accepted, rejected chan string
	placed             chan placement
}

func (m *manager) UpdateNode(response *si.NodeResponse) error {
	for _, node := range response.Accepted {
		m.accepted <- node.NodeID
	}
	for _, node := range response.Rejected {
		m.rejected <- node.Reason
	}
	return nil
}

func (m *manager) UpdateApplication(response *si.ApplicationResponse) error {
	for _, app := range response.Accepted {
		m.accepted <- app.ApplicationID
	}
	for _, app := range response.Rejected {
		m.rejected <- app.Reason
	}
	return nil
}

func (m *manager) UpdateAllocation(response *si.AllocationResponse) error {
	for _, allocation := range response.New {
		m.placed <- placement{allocation.ApplicationID, allocation.NodeID}
	}
	for _, ask := range response.RejectedAllocations {
		m.rejected <- ask.Reason
	}
	return nil
}

func (*manager) Predicates(*si.PredicatesArgs) error { return nil }

func (*manager) PreemptionPredicates(*si.PreemptionPredicatesArgs) *si.PreemptionPredicatesResponse {
	return &si.PreemptionPredicatesResponse{}
}

func (*manager) SendEvent([]*si.EventRecord) {}

func (*manager) UpdateContainerSchedulingState(*si.UpdateContainerSchedulingStateRequest) {}
