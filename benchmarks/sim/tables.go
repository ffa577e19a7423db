package sim

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/table"
	"github.com/allot/allot/resources"
)

const (
	// modelAttribute is the attribute that holds a node's model of GPU.
	modelAttribute = "model"
	// defaultRole is that of a row which names none.
	defaultRole = "default"
)

// TableFormat settles what a table may leave open. With a field left zero, a table that does leave it open is refused.
type TableFormat struct {
	// DecimalMark is '.' or ','. It says what 1.234 and 1,234 are.
	DecimalMark rune
	// TimeUnit is what a time counts if it is a number. With 24 hours, it is a spreadsheet's date.
	TimeUnit time.Duration
}

// ReadNodes reads agents from a CSV table with the columns of Alibaba's 2023 GPU trace:
// sn, cpu_milli, memory_mib, gpu and, if wanted, model. The GPUs are devices of that model, which is an attribute too.
// An error gives name, the line and the cause.
func ReadNodes(r io.Reader, name string) ([]Agents, error) { return TableFormat{}.ReadNodes(r, name) }

// ReadNodes is like the function [ReadNodes], for a table in this format.
func (f TableFormat) ReadNodes(r io.Reader, name string) ([]Agents, error) {
	columns := table.Columns{Texts: []string{"sn"}, Numbers: []string{"cpu_milli", "memory_mib", "gpu"}}
	rows, err := table.NewReader(r, name, table.Format(f), columns)
	if err != nil {
		return nil, invalidError{err}
	}
	var nodes []Agents
	var devices int
	seen := map[string]bool{}
	items := itemRows{Reader: rows, nameColumn: "sn", summedColumn: "cpu_milli", read: amount}
	for items.next() {
		node := Agents{Name: uniqueName(rows, "sn", seen, maxAgents)}
		var model string
		if !rows.Missing("model") {
			model = rows.Label("model")
			if node.Attributes, err = domain.ParseAttributes(string(modelJSON(model))); err != nil {
				rows.Failf("model: %w", err)
			}
		}
		if node.Resources, err = nodeResources(quantities(rows, amount(rows, "gpu")), model); err != nil {
			rows.Failf("%w", err)
		}
		if devices += countDevices(node.Resources); devices > maxDevices {
			rows.Failf("the nodes have more than %d GPUs in all", maxDevices)
		}
		nodes = append(nodes, node)
	}
	if err := finish(rows, name, len(nodes)); err != nil {
		return nil, err
	}
	return nodes, nil
}

// nodeResources makes devices of the gpus, unless they are not a whole number.
func nodeResources(amounts resources.Quantities, model string) (resources.Resources, error) {
	var devices resources.Resources
	if gpus := amounts.Get("gpus"); gpus%resources.Unit == 0 {
		var err error
		if devices, err = resources.Devices("gpus", deviceModel(model), int(gpus/resources.Unit)); err != nil {
			return devices, err
		}
		amounts = amounts.With("gpus", 0)
	}
	var specs []resources.Spec
	for name, amount := range amounts.All() {
		specs = append(specs, resources.Spec{Name: name, Scalar: amount})
	}
	others, err := resources.New(specs...)
	return others.Add(devices), err
}

// modelJSON spares the model the separators of the text form.
func modelJSON(model string) []byte {
	text, _ := json.Marshal(map[string]string{modelAttribute: model}) // strings cannot fail
	return text
}

// pod is a row of a pods table.
type pod struct {
	Tasks
	qos string
	// roundedUp is true if it asks for parts of several GPUs.
	roundedUp bool
	created   float64
}

// ReadPods reads tasks from a CSV table with the columns of Alibaba's 2023 GPU trace: name, cpu_milli, memory_mib,
// num_gpu, gpu_milli, qos, creation_time, deletion_time and, if wanted, scheduled_time and gpu_spec.
// Each qos becomes a role, with one framework that works [ByRequests]. An error gives name, the line and the cause.
//
// The first creation_time is the start of the run. A pod runs from its scheduled_time, or if it has none from
// its creation_time, to its deletion_time, and for ever if it has none of that.
func ReadPods(r io.Reader, name string) ([]Framework, error) {
	scenario, err := TableFormat{}.ReadPods(r, name)
	return scenario.Frameworks, err
}

// ReadPods is like the function [ReadPods], for a table in this format. The scenario has only Frameworks, their Origin and Warnings.
func (f TableFormat) ReadPods(r io.Reader, name string) (Scenario, error) {
	rows, err := table.NewReader(r, name, table.Format(f), table.Columns{
		Texts:   []string{"name", "qos"},
		Numbers: []string{"cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "creation_time", "deletion_time"},
	})
	if err != nil {
		return Scenario{}, invalidError{err}
	}
	var pods []pod
	var created arrivals
	seen := map[string]bool{}
	items := itemRows{Reader: rows, nameColumn: "name", summedColumn: "cpu_milli", read: amount}
	for items.next() {
		podName := uniqueName(rows, "name", seen, maxTasks)
		p := readPod(rows, created.read(rows, "creation_time"))
		p.Name = podName
		pods = append(pods, p)
	}
	if err := finish(rows, name, len(pods)); err != nil {
		return Scenario{}, err
	}
	origin := notBefore(created.first)
	tasks := map[string][]Tasks{}
	var tally dump.Tally
	for _, p := range pods {
		if p.roundedUp {
			tally.Add("pods that ask for parts of several GPUs, which take those whole", p.Name)
		}
		p.Start = notBefore(p.created) - origin
		tasks[p.qos] = append(tasks[p.qos], p.Tasks)
	}
	return Scenario{Origin: origin, Frameworks: byRequests(tasks), Warnings: tally.Warnings()}, nil
}

// byRequests makes a framework, and so a role, of each name.
func byRequests(tasks map[string][]Tasks) []Framework {
	var frameworks []Framework
	for _, name := range slices.Sorted(maps.Keys(tasks)) {
		frameworks = append(frameworks, Framework{Name: name, Mode: ByRequests, Tasks: tasks[name]})
	}
	return frameworks
}

func readPod(rows *table.Reader, created float64) pod {
	p := pod{qos: defaultRole, created: created}
	if !rows.Missing("qos") {
		p.qos = rows.Label("qos")
	}
	if err := cmp.Or(checkName(p.qos), resources.ValidateRole(p.qos)); err != nil {
		rows.Failf("qos names the pod's role: %w", err)
	}
	var gpus float64
	if count := amount(rows, "num_gpu"); count > 0 {
		each := amount(rows, "gpu_milli") / 1000
		if p.roundedUp = count > 1 && each > 0 && each < 1; p.roundedUp {
			each = 1
		}
		gpus = count * each
	}
	p.Needs = quantities(rows, gpus)
	if gpus > 0 {
		p.Models = models(rows, "gpu_spec")
	}

	started := p.created
	if !rows.Missing("scheduled_time") {
		if started = rows.Seconds("scheduled_time"); started < p.created {
			rows.Failf("scheduled_time is before creation_time")
		}
	}
	if !rows.Missing("deletion_time") {
		life := rows.Seconds("deletion_time") - started
		if life < 0 || life > maxTime.Seconds() {
			rows.Failf("deletion_time is before the pod started, or more than 50 years after")
		}
		p.RunTime = Fixed(fromSeconds(life))
	}
	return p
}

// models reads a list such as "V100M16|V100M32".
func models(rows *table.Reader, column string) (accepted []string) {
	if rows.Missing(column) {
		return nil
	}
	for label := range input.Entries(rows.Label(column), "|") {
		model := deviceModel(label)
		if err := resources.ValidateModel(model); err != nil {
			rows.Failf("%s: %w", column, err)
		}
		accepted = append(accepted, model)
	}
	slices.Sort(accepted)
	return slices.Compact(accepted)
}

// quantities returns the row's cpus and mem, with gpus.
func quantities(rows *table.Reader, gpus float64) resources.Quantities {
	var q resources.Quantities
	add := func(name string, units float64) { q = q.With(name, scalar(rows, name, units)) }
	add("cpus", amount(rows, "cpu_milli")/1000)
	add("mem", amount(rows, "memory_mib"))
	if add("gpus", gpus); q.IsEmpty() {
		rows.Failf("the row has no cpus, memory or gpus")
	}
	return q
}
