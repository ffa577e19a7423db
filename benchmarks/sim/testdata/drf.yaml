# Section 4.1 of Ghodsi et al., "Dominant Resource Fairness", NSDI 2011.
version: 1
name: The DRF paper's example
agents:
  - {name: cluster, resources: "cpus:9;mem:18G"}
frameworks:
  - name: A
    mode: requests
    tasks: [{needs: "cpus:1;mem:4G", count: 10}]
  - name: B
    mode: requests
    tasks: [{needs: "cpus:3;mem:1G", count: 10}]
