// Package kube reads a Kubernetes cluster from what kubectl prints, to feed an allocator.
//
// [ReadNodes] and [ReadPods] take the output of "kubectl get nodes -o json" and
// "kubectl get pods -A -o json", and [Events] turns both into the events for an allocator that has [Settings].
// A [NodeReader] and a [PodReader] take several files. A file may be JSON or YAML, gzipped, or in UTF-16
// with a byte-order mark. It may hold objects or lists, as many as "kubectl cluster-info dump" prints.
//
// To queue the pods yourself, give them to [SizeGPUs] and then to [Jobs], as Events does.
//
// What an allocator cannot model is counted in warnings. The package talks to no cluster.
//
// An error for a fault in the input matches resources.ErrInvalid.
package kube
