package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

// Node is a Kubernetes node.
type Node struct {
	// Agent has the node's name as its id and hostname, its allocatable resources, its region
	// and zone, and its labels as attributes. More attributes tell its taints and the maker of its GPUs.
	// NVIDIA's and AMD's are devices of "gpus", whose model is empty if no well-known label tells it.
	// A GPU that is cut into slices of time is one device.
	Agent allocator.Agent
	// Cordoned is true if the node is marked unschedulable.
	Cordoned bool
	// Tainted is true if it has a taint that keeps pods away. Only a [Pod]'s constraints heed that.
	Tainted bool
}

// ReadNodes reads one file with a [NodeReader].
func ReadNodes(file io.Reader) (nodes []Node, warnings []string, err error) {
	var r NodeReader
	if err := r.Read(file); err != nil {
		return nil, nil, err
	}
	nodes, warnings = r.Nodes()
	return nodes, warnings, nil
}

// NodeReader gathers the nodes of several files. The zero value is ready to use.
type NodeReader struct {
	converter
	gatheredNodes
	// devices has the resources of each sort of node with GPUs, and gpus counts those of all nodes.
	devices dump.Shared[resources.Resources]
	gpus    int
}

// Read adds the nodes in what "kubectl get nodes" prints as JSON or YAML. After an error it has added none.
func (r *NodeReader) Read(file io.Reader) error {
	if r.devices == nil {
		r.converter = newConverter()
		r.devices = dump.Shared[resources.Resources]{}
	}
	gpus := r.gpus
	err := readList(file, nodeKind, &r.gatheredNodes, r.node)
	if err != nil {
		r.gpus = gpus
	}
	return err
}

// Nodes returns the nodes in the order given. Each warning counts the nodes that it is about.
func (r *NodeReader) Nodes() (nodes []Node, warnings []string) {
	return slices.Clone(r.items), r.tally.Warnings()
}

type nodeObject = object[nodeSpec, nodeStatus]

type nodeSpec struct {
	Unschedulable bool    `json:"unschedulable"`
	Taints        []taint `json:"taints"`
}

type nodeStatus struct {
	Allocatable resourceList `json:"allocatable"`
	Capacity    resourceList `json:"capacity"`
}

// The labels that may tell a fact, best first.
var (
	regionLabels   = []string{"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"}
	zoneLabels     = []string{"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"}
	gpuModelLabels = []string{
		"nvidia.com/gpu.product", "amd.com/gpu.product-name", "cloud.google.com/gke-accelerator",
		"k8s.amazonaws.com/accelerator", "karpenter.k8s.aws/instance-gpu-name", "accelerator",
	}
)

type labels map[string]string

func (l labels) first(keys []string) (value string) {
	for _, key := range keys {
		value = cmp.Or(value, l[key])
	}
	return value
}

func (r *NodeReader) node(o *nodeObject) (node Node, err error) {
	name := o.Metadata.Name
	var given labels
	if err := json.Unmarshal(o.Metadata.Labels, &given); err != nil && o.Metadata.Labels != nil {
		return node, fmt.Errorf("labels: %w", input.InJSONTerms(err))
	}
	list := o.Status.Allocatable
	if list == nil {
		list = o.Status.Capacity
	}
	allocatable, err := r.overlay(amounts{}, list)
	if err != nil {
		return node, err
	}
	slicesPerGPU := r.slicesPerGPU(name, given, allocatable)
	allocatable = allocatable.With(nvidiaGPU, allocatable.Get(nvidiaGPU)/resources.Scalar(slicesPerGPU))
	total, err := r.convert(allocatable)
	if err != nil {
		return node, err
	}
	node.Cordoned = o.Spec.Unschedulable
	node.Tainted = slices.ContainsFunc(o.Spec.Taints, func(t taint) bool { return !t.isPreference() })
	node.Agent = allocator.Agent{ID: allocator.AgentID(name), Hostname: name, Domain: r.domain(name, given)}
	if node.Agent.Attributes, err = attributes(given, o.Spec, gpuKind(allocatable), slicesPerGPU); err != nil {
		return node, err
	}
	node.Agent.Resources, err = r.withDevices(name, total, given.first(gpuModelLabels))
	r.warn(o, allocatable)
	return node, err
}

// maxGPUs is far above what a machine holds. A node with more has cut them into slices of time.
const maxGPUs = 128

// withDevices turns the "gpus" of a node into devices.
func (r *NodeReader) withDevices(name string, total resources.Resources, model string) (resources.Resources, error) {
	count := total.Quantities().Get("gpus") / resources.Unit
	if count > maxGPUs {
		r.tally.Add("nodes with over 128 GPUs, which are one amount and not devices", name)
	}
	if count == 0 || count > maxGPUs {
		return total, nil
	}
	r.gpus += int(count)
	if r.gpus > dump.MaxDevices {
		return total, fmt.Errorf("%w: the nodes may have %d GPUs in all", dump.ErrTooLarge, dump.MaxDevices)
	}
	return r.devices.Get(model+" "+total.String(), func() (resources.Resources, error) {
		devices, err := resources.Devices("gpus", model, int(count))
		return withoutGPUs(total).Add(devices), err
	})
}

func (r *NodeReader) domain(name string, given labels) domain.Domain {
	d := domain.Domain{Region: given.first(regionLabels), Zone: given.first(zoneLabels)}
	if d.Validate() != nil {
		r.tally.Add("nodes with a zone but no region, whose zone is only an attribute", name)
		return domain.Domain{}
	}
	return d
}

func (r *NodeReader) warn(o *nodeObject, allocatable amounts) {
	name := o.Metadata.Name
	if allocatable.Get(podSlots) == 0 {
		r.tally.Add(`nodes with no allocatable "pods", on which no pod fits`, name)
	}
	if allocatable.Get(nvidiaGPU) > 0 && allocatable.Get(amdGPU) > 0 {
		r.tally.Add("nodes with GPUs of two makers, which count as one kind", name)
	}
	if slices.ContainsFunc(o.Spec.Taints, taint.isPreference) {
		r.tally.Add("nodes with PreferNoSchedule taints, which are ignored", name)
	}
}

// The attributes that are not labels. No label's key can have an "@".
const (
	taintsAttribute = "@taints"
	gpuAttribute    = "@gpu"
	slicesAttribute = "@slices"
)

// attributeValue gives an empty label a value that no other label can have, as an attribute must have one.
func attributeValue(label string) string { return cmp.Or(label, `""`) }

func attributes(given labels, spec nodeSpec, gpu string, slicesPerGPU int) (domain.Attributes, error) {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if err := checkLabel(key, given[key]); err != nil {
			return domain.Attributes{}, err
		}
		entries = append(entries, key+":"+attributeValue(given[key]))
	}
	taints, err := taintsText(spec)
	if err != nil {
		return domain.Attributes{}, err
	}
	if taints != "" {
		entries = append(entries, taintsAttribute+":"+taints)
	}
	if gpu != "" {
		entries = append(entries, gpuAttribute+":"+gpu)
	}
	if slicesPerGPU > 1 {
		entries = append(entries, fmt.Sprintf("%s:%d", slicesAttribute, slicesPerGPU))
	}
	return domain.ParseAttributes(strings.Join(entries, ";"))
}

// gpuKind returns the name of the GPU resource, if there is just one.
func gpuKind(given amounts) string {
	switch nvidia, amd := given.Get(nvidiaGPU) > 0, given.Get(amdGPU) > 0; {
	case nvidia == amd:
		return ""
	case nvidia:
		return nvidiaGPU
	}
	return amdGPU
}

// isLabel allows only the characters that Kubernetes does, so that none can be taken for our punctuation.
func isLabel(key, value string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
	return key != "" && strings.Trim(key, allowed) == "" && strings.Trim(value, allowed) == ""
}

func checkLabel(key, value string) error {
	if !isLabel(key, value) {
		return fmt.Errorf("%s is not a key and a value as Kubernetes allows them", input.Quote(key+"="+value))
	}
	return nil
}
